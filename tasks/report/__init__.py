"""The static site of `venet report`."""

REPORT_MARKER = ".venet-report"
"""A file that tells a report's folder from any other."""
