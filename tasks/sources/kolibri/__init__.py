"""The `kolibri:` source, and a Kolibri content folder."""

from tasks._moved import released_names

__getattr__ = released_names(__name__)
