"""An item analysis as findings, tables and a page."""
