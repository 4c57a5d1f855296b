"""The `khan:` source."""
