"""The audit before every fit: what would make held-out errors untrue of new rows."""
