"""Declaring an operation. Its local call, its ROS service and its HTTP route follow from that."""

import functools
import importlib
import inspect
import typing
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, TypeVar

from uavsim import subsystems

if TYPE_CHECKING:
    from uavsim.scenario.runtime.core import Runtime

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# `scheduler.Run`, which cannot be imported without the simulator.
Run = Generator[Any, None, Result]

RUNTIME_NODE = "sim_runtime"
TRIGGER = "std_srvs/srv/Trigger"


@dataclass(frozen=True, eq=False)
class Operation(Generic[Arguments, Result]):
    """Something that a front end can ask of a runtime. `operation` explains the fields."""

    work: Callable[..., Any]
    name: str
    ros_type: str
    when: str
    changes: str
    route: str
    node: str
    subject: "Callable[[Runtime], object] | None"
    prepare: Callable[..., object] | None

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """What a caller passes: all but the function's first parameter and `now_s`."""
        whole = inspect.signature(self.work)
        _, *others = whole.parameters.values()
        return whole.replace(parameters=[one for one in others if one.name != "now_s"])

    @functools.cached_property
    def is_run(self) -> bool:
        """Whether the work is a `Run`, which may wait for other processes."""
        return typing.get_origin(self.signature.return_annotation) is Generator

    @functools.cached_property
    def result_type(self) -> Any:
        """The class of what a caller gets, or None."""
        returned = self.signature.return_annotation
        return typing.get_args(returned)[-1] if self.is_run else returned

    @functools.cached_property
    def _takes_time(self) -> bool:
        return "now_s" in inspect.signature(self.work).parameters

    @property
    def summary(self) -> str:
        """The first paragraph of its docstring, on one line."""
        return " ".join((self.work.__doc__ or "").partition("\n\n")[0].split())

    def perform(self, runtime: "Runtime", now_s: float, /, *arguments: Any, **named: Any) -> Any:
        """Do the work in this process, at the steady time `now_s`."""
        if self._takes_time:
            named["now_s"] = now_s
        return self.work(self.subject(runtime) if self.subject else runtime, *arguments, **named)

    def __call__(self, subject: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        """Call the declared function itself."""
        return self.work(subject, *args, **kwargs)


class _Declaring(typing.Protocol):
    """The type of the decorator: a caller of a `Run` gets what that returns."""

    @typing.overload
    def __call__(
        self, work: Callable[Concatenate[Any, Arguments], Run[Result]], /
    ) -> Operation[Arguments, Result]: ...

    @typing.overload
    def __call__(
        self, work: Callable[Concatenate[Any, Arguments], Result], /
    ) -> Operation[Arguments, Result]: ...


def operation(
    name: str,
    ros_type: str = TRIGGER,
    *,
    when: Literal["at_once", "between_ticks", "after_step"] = "between_ticks",
    changes: Literal["nothing", "state", "scene"] = "state",
    route: str = "",
    node: str = RUNTIME_NODE,
    subject: "Callable[[Runtime], object] | None" = None,
    prepare: Callable[..., object] | None = None,
) -> _Declaring:
    """Declare a function of the runtime as an operation. Its docstring goes into the references.

    Its further parameters are the fields of the ROS request, and it returns the named tuple that
    the reply's `result` mirrors, or None for a `Trigger`. A parameter `now_s` gets the steady time.

    Args:
        name: The ROS name, inside the graph's namespace.
        ros_type: A type of `uavsim_msgs`, such as `srv/Look`, or `msg/...` if nobody replies.
        when: `after_step` waits for the step in hand. `at_once` runs on another thread, beside it.
        changes: After `scene`, the nodes follow the new scene. With `nothing`, a call may be sent
            twice.
        route: Its HTTP method and path, if any. The parameters must be numbers, flags or text.
        node: The node that serves it in the graph.
        subject: Finds the function's first argument, where that is only a part of the runtime.
        prepare: Slow work with the same arguments, done first and off a local runtime's thread.
    """
    return lambda work: Operation(
        work, name, ros_type, when, changes, route, node, subject, prepare
    )


def all_operations(node: str = "") -> list[Operation[..., Any]]:
    """The runtime's and the registered subsystems' operations, or only those that `node` serves."""
    modules = (f"{__package__}.operations", *(one.operations for one in subsystems.SUBSYSTEMS))
    found = (
        value
        for module in filter(None, modules)
        for value in vars(importlib.import_module(module)).values()
        if isinstance(value, Operation) and node in ("", value.node)
    )
    return list(dict.fromkeys(found))
