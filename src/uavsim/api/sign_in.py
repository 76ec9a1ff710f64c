"""A browser is asked for the token once, and then shows a cookie."""

import hmac
from urllib.parse import parse_qsl

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from uavsim.console.mount import PAGE_HEADERS, STATIC
from uavsim.console.pages import PAGES

_LARGEST_FORM = 2**14
_KEPT_S = 30 * 24 * 3600
_WRONG = "That is not this server's token."


def _cookie_name(scope: Scope) -> str:
    return f"uavsim-{scope['server'][1]}"  # the ports of a host share their cookies


class SignIn:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        # Not the token itself, since other servers of this host are sent the cookie too.
        self._proof = hmac.new(self._token, b"console", "sha256").hexdigest()

    def admits(self, scope: Scope) -> bool:
        request = HTTPConnection(scope)
        if request.headers.get("sec-fetch-site") == "same-site" and not self.asks_at(scope):
            return False  # a page on another port
        shown = request.cookies.get(_cookie_name(scope), "")
        is_form = scope.get("method") == "POST" and self.asks_at(scope)
        return hmac.compare_digest(shown.encode(), self._proof.encode()) and not is_form

    def asks_at(self, scope: Scope) -> bool:
        return scope["type"] == "http" and scope["path"] in PAGES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._answer(Request(scope, receive))
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        if request.method != "POST":
            return _form("")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                return _form(_WRONG)
        given = dict(parse_qsl(body.decode("latin-1"))).get("token", "")
        if not hmac.compare_digest(given.strip().encode(), self._token.strip()):
            return _form(_WRONG)
        response = RedirectResponse(request.scope["path"], 303)
        response.set_cookie(
            _cookie_name(request.scope), self._proof, _KEPT_S, httponly=True, samesite="strict"
        )
        return response


def _form(problem: str) -> Response:
    page = (STATIC / "sign_in.html").read_text("utf-8").replace("{problem}", problem)
    return HTMLResponse(page, 401, {**PAGE_HEADERS, "WWW-Authenticate": "Bearer"})
