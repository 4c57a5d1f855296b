"""The steps of the flows, one module a stage. They are plain functions, callable without Prefect."""
