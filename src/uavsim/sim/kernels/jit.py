"""Compiling kernels once, and finding them again."""

import contextlib
import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from uavsim.sim.kernels import cache as kernel_cache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).resolve().parents[3]
_OWN_IMPORT = re.compile(r"^from (uavsim[\w.]*) import", re.MULTILINE)

# Kernels allocate nothing, so reference counting (atomic, and in every call) is compiled out.
# No fastmath: it would let results differ between a batch and a single world.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_kernels: set[object] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        # Numba watches only the kernel's own file, so the key stands for all that it reaches.
        kernel_cache.attach(compiled, _digest(Path(inspect.getfile(function))))
    _kernels.add(compiled)
    return cast(Function, compiled)


def device(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of their machine code."""
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    return cast(Function, _only_from_kernels(compiled))


def routine(function: Function) -> Function:
    """As `device`, for one that is long or seldom run. It is not copied into each caller."""
    compiled = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, _only_from_kernels(compiled))


def _only_from_kernels(compiled: Any) -> Any:
    """Without its Python wrapper a compiled function would crash the interpreter if called."""

    def refuse(*_arguments: object) -> None:
        raise TypeError(f"{compiled.__name__} can be called only from a kernel")

    # Numba would compile it anew for each constant that it is given, such as a count's first 0.
    compile_as_given = compiled.compile
    compiled.compile = lambda types: compile_as_given(tuple(map(numba.types.unliteral, types)))
    stand_in = functools.wraps(compiled.py_func)(refuse)
    stand_in._numba_type_ = numba.types.Dispatcher(compiled)  # type: ignore[attr-defined]
    stand_in.compiled = compiled  # type: ignore[attr-defined]  # the type holds it only weakly
    return stand_in


@functools.cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@functools.cache
def _digest(path: Path) -> str:
    """A hash of a source file and of every uavsim module that it imports, however indirectly."""
    reached = [path]
    for file in reached:
        for module in _OWN_IMPORT.findall(_source(file)):
            imported = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
            if imported.is_file() and imported not in reached:
                reached.append(imported)
    return hashlib.sha256("".join(map(_source, reached)).encode()).hexdigest()[:16]


class _OnCompile(event.Listener):
    """Tells of each kernel that is compiled. A cached one raises no such event."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def on_start(self, event: event.Event) -> None:
        if (dispatcher := event.data["dispatcher"]) in _kernels:
            self._tell(dispatcher.__name__)

    def on_end(self, event: event.Event) -> None:
        pass


@contextlib.contextmanager
def watching_compiles(on_first: Callable[[], None]) -> Iterator[list[str]]:
    """The names of the kernels that have been compiled in the block so far."""
    names: list[str] = []

    def note(name: str) -> None:
        if not names:
            on_first()
        names.append(name)

    with event.install_listener("numba:compile", _OnCompile(note)):
        yield names


def _announce(name: str) -> None:
    print(f"uavsim: compiling {name} (first run only)", file=sys.stderr)


event.register("numba:compile", _OnCompile(_announce))
