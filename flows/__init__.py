"""The graph, as Prefect flows, and the `venet` command."""

from venet.packages import prefer_own_packages

prefer_own_packages()
