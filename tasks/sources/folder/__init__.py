"""A course in a folder: its tables, its media and its captions."""

from tasks._moved import released_names

__getattr__ = released_names(__name__)
