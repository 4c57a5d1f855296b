"""What every stage works with: the draft, the stage cache, failures, and the processes that do the work."""
