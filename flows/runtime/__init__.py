"""What surrounds the graph: where its tasks run, their logs and artifacts, notifications and `venet serve`."""
