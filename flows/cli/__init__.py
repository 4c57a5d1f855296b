"""The commands of `venet`. Each imports what it needs when it runs, so that help and `venet sql` start at once."""

from tasks._moved import released_names

__getattr__ = released_names(__name__)
