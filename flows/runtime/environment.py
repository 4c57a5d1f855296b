"""The settings of the process that a run has to itself. A variable that the user has set is left alone."""

import gc
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

OBJECTS_PER_COLLECTION = 100_000
"""A run holds millions of sentences and words. At Python's 700, going through them takes several seconds a night."""
COLLECTIONS_PER_OLDER_ONE = 100
"""What has lasted through one collection mostly lasts to the end of the run."""
DEFAULTS = {
    # For a run that needs a server and has no PREFECT_API_URL, Prefect starts a temporary one on loopback.
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",  # two busy cores need more than the usual 20
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    # Logs still reach the server. The terminal gets our progress and one message, not tracebacks.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "OPENBLAS_THREAD_TIMEOUT": "4",  # its idle threads would spin, on the cores that the networks need
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
}


def configure_environment() -> None:
    """Sets the variables. Call it before Prefect is imported: that is when it reads its settings."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)


@cache
def close_temporary_server() -> ExitStack:
    """Gives Prefect's temporary server a password, or any web page could change the deployments in its database.

    The server lasts as long as this process, so the cache keeps the settings in force.
    """
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_SERVER_API_AUTH_STRING, temporary_settings

    password = f"venet:{secrets.token_hex()}"
    in_force = ExitStack()
    both_sides = (PREFECT_SERVER_API_AUTH_STRING, PREFECT_API_AUTH_STRING)
    in_force.enter_context(temporary_settings(dict.fromkeys(both_sides, password)))
    return in_force


@contextmanager
def collecting_rarely() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION, COLLECTIONS_PER_OLDER_ONE)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
