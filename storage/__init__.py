"""The lake: table declarations, snapshots, the work cache and the SQL catalog."""
