"""What every stage works with: the draft, the work cache, failures, and the processes that do the work."""
