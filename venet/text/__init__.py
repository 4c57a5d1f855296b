"""Turning what people saved into clean text, rows and values."""
