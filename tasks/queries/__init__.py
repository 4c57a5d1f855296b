"""Questions to a published snapshot: search, match, recommend and status."""
