"""The stages of the graph, one folder for each part of it. They are plain functions, callable without Prefect."""
