"""Running the server on the loopback address."""

import socket
from collections.abc import Callable

import uvicorn

from storage.lake import Lake
from tasks.review.app import build_app
from venet.errors import CallError

HOST = "127.0.0.1"
SECONDS_TO_STOP = 2
"""A browser that is playing a video never ends its request."""


def serve_reviews(lake: Lake, port: int, device: str, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. `announce` gets the address."""
    app = build_app(lake, device)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise CallError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    with listener:
        _, port = listener.getsockname()
        announce(f"http://{HOST}:{port}/")
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=SECONDS_TO_STOP
        )
        uvicorn.Server(config).run([listener])
