"""From a file to columns: formats, the table's place in the file, and cells."""
