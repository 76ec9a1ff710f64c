"""The loop that runs a node's callbacks.

For every message, rclpy's executors build a wait set over all of a node's entities, and the
middleware attaches each anew. That costs more than most of our callbacks, so this one keeps its
wait set until the node changes. It is the only module that calls rclpy's C layer.
"""

import inspect
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

from rclpy.event_handler import EventHandler
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.task import Future
from rclpy.waitable import NumberOfEntities

_EVENTS_PERIOD_S = 0.25  # they only warn of a peer's QoS

Task = Coroutine[Any, Any, None]


class _WaitSet:
    """Some of a node's entities. It must not wait again once one of them is destroyed."""

    def __init__(self, node: Node, waitables: Sequence[Any] = (), **kinds: Iterable[Any]) -> None:
        """The kinds are `subscription`, `timer`, `client` and `service`."""
        self._waitables = waitables
        self._kinds = {
            kind: entities
            for kind, each in kinds.items()
            if (entities := {one.handle.pointer: one for one in each})
        }
        count = sum((one.get_num_entities() for one in waitables), NumberOfEntities())
        self._set = rclpy_implementation.WaitSet(
            count.num_subscriptions + len(self._kinds.get("subscription", ())),
            count.num_guard_conditions,
            count.num_timers + len(self._kinds.get("timer", ())),
            count.num_clients + len(self._kinds.get("client", ())),
            count.num_services + len(self._kinds.get("service", ())),
            count.num_events,
            node.context.handle,
        )
        self._entries = [
            (getattr(self._set, f"add_{kind}"), one.handle)
            for kind, entities in self._kinds.items()
            for one in entities.values()
        ]

    def wait(self, timeout_s: float) -> list[tuple[str, Any]]:
        """Each entity that is ready, with its kind."""
        wait_set = self._set
        wait_set.clear_entities()
        for add, handle in self._entries:
            add(handle)
        for waitable in self._waitables:
            waitable.add_to_wait_set(wait_set)
        wait_set.wait(int(timeout_s * 1e9))
        ready = [("waitable", one) for one in self._waitables if one.is_ready(wait_set)]
        for kind, entities in self._kinds.items():
            # An action's own clients, services and timer are among these pointers too.
            pointers = wait_set.get_ready_entities(kind)
            ready += [(kind, entities[pointer]) for pointer in pointers if pointer in entities]
        return ready


def _hear(subscription: Any) -> None:
    if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
        subscription.callback(taken[0])


def _ring(timer: Any) -> None:
    if timer.handle.is_timer_ready():  # an earlier callback may have cancelled it
        timer.handle.call_timer()
        timer.callback()


def _take_response(client: Any) -> None:
    header, response = client.handle.take_response(client.srv_type.Response)
    if header is None:
        return
    try:
        future = client.get_pending_request(header.request_id.sequence_number)
    except KeyError:  # the caller has given up
        return
    future.set_result(response)


async def _outcome(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def backlog(subscription: Any, most: int) -> list[Any]:
    """Take the messages that are waiting, oldest first."""
    messages: list[Any] = []
    while len(messages) < most and (
        taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)
    ):
        messages.append(taken[0])
    return messages


class Inbox:
    """Waits for a few subscriptions from inside a callback, while the rest of the node does not."""

    def __init__(self, node: Node, subscriptions: Iterable[Any]) -> None:
        self._wait_set = _WaitSet(node, subscription=subscriptions)

    def deliver(self, timeout_s: float) -> None:
        for _, subscription in self._wait_set.wait(timeout_s):
            _hear(subscription)


class Executor:
    """Of one node, on one thread. Only services and actions may be coroutines.

    While a service is suspended, the others of its callback group wait in the middleware.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._wait_sets: dict[frozenset[Any], _WaitSet] = {}  # by the groups that are left out
        self._events: _WaitSet | None = None
        self._events_due_s = 0.0
        self._busy_groups: frozenset[Any] = frozenset()
        self._tasks: list[Task] = []
        self._may_resume = False
        self._takers: dict[str, Callable[[Any], None]] = {
            "subscription": _hear,
            "timer": _ring,
            "client": _take_response,
            "service": lambda service: self._resume(self._serve(service)),
            "waitable": lambda waitable: self._resume(waitable.execute(waitable.take_data())),
        }
        node.executor = self

    def add_node(self, _node: Node) -> None:
        """rclpy calls it when the node is given its executor."""

    def wake(self) -> None:
        """rclpy calls it whenever the node gains or loses an entity."""
        self._wait_sets, self._events = {}, None

    def create_task(self, callback: Callable[..., Any], *arguments: Any) -> Future:
        """Run it once all that is due has been done."""
        done = Future()

        async def task() -> None:
            done.set_result(await _outcome(callback(*arguments)))

        self._tasks.append(task())
        self._may_resume = True
        return done

    def spin_once(self, timeout_s: float) -> None:
        """Wait until something is ready, and give each entity that is a turn."""
        wait_sets, busy = self._wait_sets, self._busy_groups
        if busy not in wait_sets:
            wait_sets[busy] = self._gather(busy)
        ready = wait_sets[busy].wait(0 if self._may_resume else timeout_s)
        self._may_resume = False
        for kind, entity in ready + self._ready_events():
            # An earlier callback may have destroyed it.
            if self._wait_sets is wait_sets or entity in getattr(self._node, f"{kind}s"):
                self._takers[kind](entity)
        tasks, self._tasks = self._tasks, []
        for task in tasks:
            self._resume(task)

    def _gather(self, busy_groups: frozenset[Any]) -> _WaitSet:
        node = self._node
        return _WaitSet(
            node,
            [one for one in node.waitables if not isinstance(one, EventHandler)],
            timer=node.timers,
            subscription=node.subscriptions,
            client=node.clients,
            service=[one for one in node.services if one.callback_group not in busy_groups],
        )

    def _ready_events(self) -> list[tuple[str, Any]]:
        if (now_s := time.monotonic()) < self._events_due_s:
            return []
        self._events_due_s = now_s + _EVENTS_PERIOD_S
        if self._events is None:
            events = [one for one in self._node.waitables if isinstance(one, EventHandler)]
            self._events = _WaitSet(self._node, events) if events else None
        return self._events.wait(0) if self._events else []

    def _resume(self, task: Task) -> None:
        try:
            task.send(None)
        except StopIteration:
            self._may_resume = bool(self._tasks)  # one of them may have been waiting for this one
        else:
            self._tasks.append(task)

    async def _serve(self, service: Any) -> None:
        if (group := service.callback_group) in self._busy_groups:
            return
        request, header = service.handle.service_take_request(service.srv_type.Request)
        if header is None:
            return
        self._busy_groups |= {group}
        response = await _outcome(service.callback(request, service.srv_type.Response()))
        self._busy_groups -= {group}
        service.send_response(response, header)
