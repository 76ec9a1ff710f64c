"""Who may talk to a server.

A web page in the user's browser can reach loopback too: directly, which its `Origin` gives away,
or through a name of its own that resolves there, which its `Host` gives away.
"""

import hmac
import ipaddress
import re
from typing import Any
from urllib.parse import parse_qsl

from fastapi import FastAPI
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from uavsim.api.sign_in import SignIn

_HOST_AND_PORT = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::\d*)?")
_PUBLIC_PATHS = re.compile(r"/|/docs|/openapi\.json|/static-offline-docs/.*")


def is_loopback(host: str) -> bool:
    if host in ("127.0.0.1", "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def describe_token(app: FastAPI) -> None:
    """Give the OpenAPI pages their field for the token."""
    usual = app.openapi

    def with_token() -> dict[str, Any]:
        document = usual()
        schemes = {"token": {"type": "http", "scheme": "bearer"}}
        document.setdefault("components", {})["securitySchemes"] = schemes
        document["security"] = [{"token": []}]
        return document

    app.openapi = with_token  # type: ignore[method-assign]


class Guard:
    """Middleware that checks the token or, without one, lets in only loopback names."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        token_in_query: re.Pattern[str] | None = None,
        sign_in: SignIn | None = None,
    ) -> None:
        """On the paths of `token_in_query` the token may also come as `access_token`."""
        self._app, self._token_in_query, self._sign_in = app, token_in_query, sign_in
        self._authorization = f"Bearer {token}".encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] != "lifespan" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = dict(scope["headers"])
        host, origin = headers.get(b"host", b"").lower(), headers.get(b"origin")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            return JSONResponse({"error": "Origin header refused: it names another site."}, 403)
        public = _PUBLIC_PATHS.fullmatch
        # Another site's image or link sends no Origin.
        if headers.get(b"sec-fetch-site") == b"cross-site" and not public(scope["path"]):
            return JSONResponse({"error": "Request refused: it comes from another site."}, 403)
        if self._authorization is None:
            parts = _HOST_AND_PORT.fullmatch(host.decode("latin-1"))
            if not (parts and is_loopback(parts["v6"] or parts["name"])):
                return JSONResponse(
                    {"error": "Host header refused: use 127.0.0.1 or localhost."}, 403
                )
            return None
        given = headers.get(b"authorization") or self._from_query(scope)
        if hmac.compare_digest(given, self._authorization):
            return None
        if self._sign_in and self._sign_in.admits(scope):
            return None
        if self._sign_in and self._sign_in.asks_at(scope):
            return self._sign_in
        if not public(scope["path"]):
            message = "This server needs the header `Authorization: Bearer <UAVSIM_API_TOKEN>`."
            return JSONResponse({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _from_query(self, scope: Scope) -> bytes:
        if not (self._token_in_query and self._token_in_query.fullmatch(scope["path"])):
            return b""
        query = dict(parse_qsl(scope["query_string"].decode("latin-1")))
        return f"Bearer {query.get('access_token', '')}".encode()
