"""How a survey drew its rows, and the one variance that serves every estimate under it."""
