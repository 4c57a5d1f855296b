"""Turning exercises (Perseus, Markdown, HTML, TeX) into readable text and tokens."""
