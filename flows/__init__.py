"""Entry points: the Prefect flows, the `venet` command and the settings."""
