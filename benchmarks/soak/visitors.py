"""Clients of the streams, and clients that come, stall and go."""

import json
import re
import socket
import time
from urllib.parse import urlencode

from websockets.sync.client import ClientConnection, connect

from benchmarks.errors import BenchmarkError
from benchmarks.soak.target import PATIENCE_S, Target, address
from benchmarks.soak.work import load
from uavsim.console.pages import PAGES

_END = "\x1e"  # of a SignalR message
_HANDSHAKE = '{"protocol": "json", "version": 1}' + _END
_HUB = "/hub/telemetry"
_UPGRADE = (
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
)


def _head(request: str, *headers: str) -> bytes:
    return "\r\n".join((f"{request} HTTP/1.1", "Host: 127.0.0.1", *headers, "", "")).encode()


def _socket(target: Target, path: str) -> ClientConnection:
    url = target.operator.replace("http", "ws", 1) + path
    return connect(url, open_timeout=PATIENCE_S, ping_interval=None, max_size=None, proxy=None)


def _await_text(link: ClientConnection, text: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while text not in link.recv(max(deadline_s - time.monotonic(), 0)):
        if time.monotonic() > deadline_s:
            raise BenchmarkError(f"{text} did not come")


def _subscription(client_id: str) -> str:
    calls = (("BindClient", [client_id]), ("SubscribeFrames", []))
    return _HANDSHAKE + "".join(
        json.dumps({"type": 1, "target": name, "arguments": arguments}) + _END
        for name, arguments in calls
    )


def _negotiated(target: Target) -> str:
    reply = target.ask("POST", f"{target.operator}{_HUB}/negotiate?negotiateVersion=1")
    return f"{_HUB}?id={reply.json()['connectionToken']}"


def streams(target: Target) -> None:
    """The camera and the hub's three transports, read and unread."""
    who = {"clientId": target.fresh_name(), "runtimeMode": "sim"}
    load(target, "corridor")
    target.post("/api/connection/connect", **who)
    try:
        target.post("/play")
        camera, subscription = f"/api/camera/mjpeg?{urlencode(who)}", _subscription(who["clientId"])
        target.stall(target.operator, _head(f"GET {camera}"))
        events = _negotiated(target)
        target.stall(target.operator, _head(f"GET {events}", "Accept: text/event-stream")).recv(1)
        target.ask("POST", target.operator + events, content=subscription)
        polled = target.operator + _negotiated(target)
        target.ask("GET", polled)
        target.ask("POST", polled, content=subscription)
        target.ask("GET", polled)  # and never again
        _negotiated(target)  # and never used
        for _ in range(3):
            with _socket(target, _HUB) as link:
                link.send(subscription)
                _await_text(link, '"frame"')
            with target.http.stream("GET", target.operator + camera) as stream:
                next(stream.raise_for_status().iter_raw())
        target.done["hub connections"] += 6
        target.done["camera streams"] += 4
    finally:
        target.post("/api/connection/disconnect", **who)


def console(target: Target) -> None:
    """Each page over the showcase, with the socket that a browser opens, and one without."""
    load(target, "showcase")
    target.post("/play")
    target.ask("GET", target.operator)
    for path in PAGES:
        page = target.ask("GET", target.operator + path).text
        query = {
            "client_id": re.search(r"""client_id["']: ["']([\w-]+)""", page)[1],
            "tab_id": target.fresh_name(),
            "document_id": target.fresh_name(),
            "implicit_handshake": "true",
            "next_message_id": 0,
            "EIO": 4,
            "transport": "websocket",
        }
        with _socket(target, f"/_nicegui_ws/socket.io/?{urlencode(query)}") as link:
            link.recv(PATIENCE_S)
            link.send("40")  # Socket.IO's CONNECT
            _await_text(link, f"{PAGES[path].title} ")  # the title is set as the page is built
            target.get("/console/state")
            time.sleep(0.4)
        target.done["console tabs"] += 1
    target.get("/console/scenery")


def stallers(target: Target) -> None:
    """They stay for the whole round, beside all other work."""
    for url, path in ((target.runtime, "/reset"), (target.operator, "/api/command")):
        target.stall(url)
        target.stall(url, _head(f"POST {path}")[:-9])
        target.stall(url, _head(f"POST {path}", "Content-Length: 900000") + b" " * 500_000)
        target.stall(url, _head("GET /openapi.json") * 5)
    form = "Content-Type: multipart/form-data; boundary=b"
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.onnx"\r\n\r\n'
    upload = _head("POST /api/models/upload", form, "Content-Length: 900000")
    target.stall(target.operator, upload + part + bytes(100_000))
    target.stall(target.operator, _head(f"GET {_HUB}", *_UPGRADE))
    tab = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    target.stall(target.operator, _head(f"GET {tab}", *_UPGRADE))
    target.stall(target.twin)
    target.stall(target.twin, b'{"msgType": "dri')
    target.stall(target.twin, b'{"msgType": "status"}\n' * 100)
    for datagram in (b'{"msgType": "status"}', b'{"msgType": "dri') * 5:
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.sendto(datagram, address(target.twin))
        target.done["datagrams from peers that left"] += 1
