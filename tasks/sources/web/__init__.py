"""A URL as a source: a course page, a playlist or one video."""
