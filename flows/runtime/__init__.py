"""What surrounds the graph: calling its tasks, placing their jobs, reporting to Prefect, and `venet serve`."""
