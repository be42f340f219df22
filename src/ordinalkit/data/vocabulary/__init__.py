"""What labels mean: the words of each language, and the readers of scales, templates and bands."""
