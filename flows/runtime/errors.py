"""Any error as one message with its cause and its remedy."""

from storage.errors import LakeError
from storage.machine import machine_fault
from venet.errors import VenetError


def explain(error: Exception) -> str:
    """Any error as one message with its cause and its remedy."""
    if isinstance(error, VenetError | LakeError):
        return str(error)
    if fault := machine_fault(error):
        return fault
    if isinstance(error, OSError):
        return f"{error}. Check the path and its permissions."
    if "Failed to reach API" in str(error):
        return f"{error} Start that Prefect server, or unset PREFECT_API_URL to run without one."
    return f"unexpected {error!r}. Set VENET_DEBUG=1 to see where, and please report it."
