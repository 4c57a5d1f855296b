"""The matcher of a snapshot, with the cache and the workers behind it."""
