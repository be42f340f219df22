"""How far raters agree, how they differ, and their consensus."""
