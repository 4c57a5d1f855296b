"""Keeping other web pages away from the server. It has no login, so only its own pages may use it."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OWN_HOSTS = ("127.0.0.1", "localhost")
"""With any port, so that an SSH tunnel works. Any other name may be a stranger's, pointed at this machine."""
MOST_BODY_BYTES = 2_000_000
_REPLY_HEADERS = {
    "Cache-Control": "no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    """Middleware that refuses other hosts and origins, and bodies that are too large."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        refusal = _refusal(scope["method"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_with_headers)


def _refusal(method: str, headers: Headers) -> PlainTextResponse | None:
    host = headers.get("host", "")
    name, _, port = host.partition(":")
    if name.lower() not in OWN_HOSTS or (port and not port.isdecimal()):
        return PlainTextResponse("venet review answers only at 127.0.0.1 and localhost.", 403)
    is_followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_followed_link
    if is_from_elsewhere or headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("venet review answers only its own pages.", 403)
    if method == "POST":
        if not headers.get("content-type", "").startswith("application/json"):
            return PlainTextResponse("Send JSON, with the content type application/json.", 415)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return PlainTextResponse(f"Send at most {MOST_BODY_BYTES:,} bytes, with a Content-Length.", 413)
    return None
