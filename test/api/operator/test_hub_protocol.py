"""The hub without a network: its parser, its limits, and its timeouts on a clock that we set."""

import asyncio
import contextlib
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.api.operator import hub_connection, hub_protocol
from uavsim.api.operator.hub import _pump
from uavsim.api.operator.hub_connection import EVENT_STREAM, LONG_POLLING, WEB_SOCKETS
from uavsim.api.operator.hub_groups import MOST_CONNECTIONS, Hub
from uavsim.errors import InputError, UnavailableError
from uavsim.operator.events import Events

HANDSHAKE = b'{"protocol":"json","version":1}\x1e'


def record(fields):
    return json.dumps(fields, ensure_ascii=False).encode() + b"\x1e"


def call(target, *arguments):
    return record({"type": 1, "invocationId": "7", "target": target, "arguments": arguments})


async def taken(connection):
    *records, rest = (await connection.take()).split(b"\x1e")
    assert rest == b""
    return [json.loads(each) for each in records]


class Bench:
    """A hub, and the part of the sessions that it reports to."""

    def __init__(self):
        self.now_s, self.uis, self.events = 0.0, Counter(), Events()
        self.hub = Hub(self, self.events, lambda: self.now_s)

    def matching(self, client_id):
        return []

    def ui_attached(self, client_id):
        self.uis[client_id] += 1

    def ui_detached(self, client_id):
        self.uis[client_id] -= 1

    async def join(self, client_id, transport=WEB_SOCKETS):
        connection = self.hub.open()
        connection.transport = transport
        connection.receive(HANDSHAKE + call("bindclient", client_id))
        assert await taken(connection) == [{}, {"type": 3, "invocationId": "7", "result": None}]
        return connection


def on_a_bench(test):
    return lambda: asyncio.run(test(Bench()))


@given(st.lists(st.text(max_size=9), max_size=5), st.lists(st.integers(0, 400)))
def test_where_the_bytes_are_cut_changes_nothing(names, cuts):
    data = HANDSHAKE + b"".join(call("BindClient", name) for name in names)
    parser, cuts = hub_protocol.Parser(), [0, *sorted(cuts), 10_000]
    pieces = [data[cuts[index] : cuts[index + 1]] for index in range(len(cuts) - 1)]
    messages = [message for piece in pieces for message in parser.feed(piece)]
    assert [message.arguments for message in messages[1:]] == [[name] for name in names]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)
MESSAGES = st.fixed_dictionaries(
    {"type": st.sampled_from([1, 1, 1, 2, 3, 4, 5, 6, 7, 99]) | VALUES},
    optional={
        "target": st.sampled_from(["BindClient", "SubscribeReplay"]) | VALUES,
        "arguments": st.lists(VALUES, max_size=2) | VALUES,
        "invocationId": VALUES,
        "streamIds": VALUES,
    },
)


@given(st.lists(MESSAGES.map(record) | st.binary() | st.just(call("BindClient", "b")), max_size=5))
def test_any_bytes_get_a_well_formed_answer_and_leave_nobody_attached(pieces):
    async def fuzz(bench):
        connection = await bench.join("a")
        for piece in pieces:
            connection.receive(piece)
        connection.close()
        assert {answer["type"] for answer in await taken(connection)} <= {3, 7}
        assert not any(bench.uis.values())
        with contextlib.suppress(InputError):
            list(hub_protocol.Parser().feed(b"".join(pieces)))

    on_a_bench(fuzz)()


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (record({"protocol": "messagepack", "version": 1}), "'messagepack' is not supported"),
        (record({"protocol": "json", "version": 3}), "Version 3"),
        (call("BindClient", "a"), "first message"),
        (b"[" * 30_000 + b"\x1e", "broken JSON"),
    ],
    ids=["protocol", "version", "none", "nesting"],
)
def test_a_wrong_handshake_is_answered_without_a_type(data, says):
    async def refuse(bench):
        connection = bench.hub.open()
        connection.receive(data)
        (answer,) = await taken(connection)
        assert (list(answer), says in answer["error"]) == (["error"], True)
        assert connection.closed.is_set()

    on_a_bench(refuse)()


@on_a_bench
async def test_a_wrong_call_gets_an_error_and_the_connection_goes_on(bench):
    connection = await bench.join("a")
    for wrong in (call("BindClient"), call("BindClient", 5), call("BindClient", " "), call("x")):
        connection.receive(wrong)
        assert (await taken(connection))[0]["error"]
    connection.receive(call("BindClient", "a") + call("BindClient", "b"))
    assert bench.uis == {"a": 0, "b": 1}


@on_a_bench
async def test_replay_progress_goes_only_to_those_of_the_client_who_ask(bench):
    asker, plain, stranger = [await bench.join(client_id) for client_id in "aab"]
    for connection in (asker, stranger):
        connection.receive(call("SubscribeReplay"))
        await taken(connection)
    for name in ("replayProgress", "command", "status"):
        bench.events.publish("a", name, {})
    await bench.hub.close()
    targets = [[each.get("target") for each in await taken(c)] for c in (asker, plain, stranger)]
    assert targets == [["replayProgress", "status", None], ["status", None], [None]]


@on_a_bench
async def test_a_stalled_client_is_dropped_and_its_neighbour_misses_nothing(bench):
    stalled, reader = await bench.join("a"), await bench.join("a")
    never = asyncio.Event()
    pump = asyncio.create_task(_pump(stalled, lambda _data: never.wait(), never.wait()))
    for index in range(hub_connection.MOST_BACKLOG_BYTES // 10_000 + 10):
        bench.events.publish("a", "incoming", {"index": index, "message": "x" * 10_000})
        assert (await taken(reader))[0]["arguments"][0]["index"] == index
        await asyncio.sleep(0)
    await asyncio.wait_for(pump, 10)
    assert bench.uis == {"a": 1}
    assert [each["error"] for each in await taken(stalled)] == ["The client reads too slowly."]


@pytest.mark.parametrize(
    ("transport", "lasts_s"), [(WEB_SOCKETS, 30), (EVENT_STREAM, 30), (LONG_POLLING, 3)]
)
def test_a_silent_client_is_detached(transport, lasts_s):
    async def fall_silent(bench):
        connection = await bench.join("a", transport)
        connection.receive(record({"type": 6}))
        for bench.now_s, attached in ((lasts_s - 0.1, 1), (lasts_s + 0.1, 0)):
            connection.keep_alive()
            assert bench.uis["a"] == attached
        *pings, farewell = await taken(connection)
        assert pings == ([] if transport == LONG_POLLING else [{"type": 6}])
        assert (farewell["type"], farewell["allowReconnect"]) == (7, True)

    on_a_bench(fall_silent)()


@pytest.mark.parametrize("news", [("command", {"source": "autopilot"}), ("replayProgress", {})])
def test_a_stream_whose_client_drives_unattended_must_answer_within_five_seconds(news):
    async def fall_silent(bench):
        stream, socket = await bench.join("a", EVENT_STREAM), await bench.join("a")
        for bench.now_s in (2, 4):
            bench.events.publish("a", *news)
            bench.events.publish("a", *news)
            (asked,) = await taken(stream)
            stream.receive(record({"type": 3, "invocationId": asked["invocationId"], "error": "?"}))
        for bench.now_s, attached in ((6, 2), (8.9, 2), (9.1, 1)):
            bench.events.publish("a", *news)
            stream.keep_alive()
            socket.keep_alive()
            assert bench.uis["a"] == attached
        assert await taken(socket) == [{"type": 6}]

    on_a_bench(fall_silent)()


@on_a_bench
async def test_connections_are_limited_and_unused_ones_expire(bench):
    connections = [bench.hub.open() for _ in range(MOST_CONNECTIONS)]
    with pytest.raises(UnavailableError, match="limit"):
        bench.hub.open()
    bench.now_s = 16
    await asyncio.wait_for(connections[-1].closed.wait(), 10)
    await bench.join("a")
