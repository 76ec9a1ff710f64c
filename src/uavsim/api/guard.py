"""Who may talk to a server.

A web page in the user's browser can reach loopback too: directly, which its `Origin` gives away,
or through a name of its own that resolves there, which its `Host` gives away.
"""

import hmac
import ipaddress
import re

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_HOST_AND_PORT = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::\d*)?")
_PUBLIC_PATHS = re.compile(r"/|/docs|/openapi\.json|/static-offline-docs/.*")


def is_loopback(host: str) -> bool:
    if host in ("127.0.0.1", "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Without a token only loopback names pass. With one, any name does, and the token decides."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._authorization = f"Bearer {token}".encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] != "lifespan" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            return JSONResponse({"error": "Origin header refused: it names another site."}, 403)
        if self._authorization is None:
            parts = _HOST_AND_PORT.fullmatch(host.decode("latin-1"))
            if not (parts and is_loopback(parts["v6"] or parts["name"])):
                return JSONResponse(
                    {"error": "Host header refused: use 127.0.0.1 or localhost."}, 403
                )
        elif not (
            hmac.compare_digest(headers.get(b"authorization", b""), self._authorization)
            or _PUBLIC_PATHS.fullmatch(scope["path"])
        ):
            message = "This server needs the header `Authorization: Bearer <UAVSIM_API_TOKEN>`."
            return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
        return None
