"""A course in a folder: its tables, its media and its captions."""
