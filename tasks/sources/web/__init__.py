"""A URL as a source: a course page, a playlist or one video."""

from tasks._moved import released_names

__getattr__ = released_names(__name__)
