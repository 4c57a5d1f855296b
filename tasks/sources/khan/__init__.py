"""The `khan:` source."""

from tasks._moved import released_names

__getattr__ = released_names(__name__)
