"""`rusim doctor`."""

import errno
import os
import platform
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import typer

from uavsim import ros_setup
from uavsim.cli.output import AsJson, print_json, print_table, progress, wants_json
from uavsim.cli.remote import RUNTIME_PORT, BaseUrl, NotListeningError, address, ask
from uavsim.errors import UavsimError, describe
from uavsim.paths import cache_dir, config_dir, home_dir

_PORTS = {
    "runtime port": ("UAVSIM_API_PORT", RUNTIME_PORT),
    "operator port": ("UAVSIM_OPERATOR_PORT", 5210),
    "twin port": ("UAVSIM_TWIN_PORT", 9000),
}
_START = "Start one: make run, or rusim server up --scenario showcase"
_REINSTALL = "Run `make deps` in a checkout, or install uavsim again with pip."
_BUILD = "In a checkout, run: make build && source install/setup.bash"
_ROS_MODULES = {
    "rclpy": "Use ROS 2's own Python: `make deps` makes .venv from it.",
    "uavsim_msgs.msg": _BUILD,
    "simulation_interfaces.srv": "Run: sudo apt install ros-$ROS_DISTRO-simulation-interfaces",
}
_IMPORT_S = 30


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "note", "warning", "failed"]
    detail: str
    cure: str = ""


def _is_installed(requirement: str) -> bool:
    import importlib.metadata

    try:
        importlib.metadata.version(re.split(r"[^\w.-]", requirement)[0])
    except importlib.metadata.PackageNotFoundError:
        return False
    return True


def _python() -> Iterator[Finding]:
    import importlib.metadata

    yield Finding("Python", "ok", f"{platform.python_version()} at {sys.executable}")
    listed = (importlib.metadata.requires("uavsim") or []) if _is_installed("uavsim") else []
    missing = [one for one in listed if ";" not in one and not _is_installed(one)]
    if not (config_dir() / "scenarios").is_dir():
        missing.append(str(config_dir()))
    if missing:
        yield Finding("packages", "failed", f"missing: {', '.join(missing)}", _REINSTALL)
    elif listed:
        yield Finding("packages", "ok", "all present")
    else:
        yield Finding("packages", "warning", "uavsim is not installed in this Python", _REINSTALL)


def _folders() -> Iterator[Finding]:
    from uavsim.sim.kernels.cache import write_problem

    if problem := write_problem(home_dir()):
        cure = "Nothing can be stored. Make it writable, or set RUSIM_HOME to another folder."
        yield Finding("data", "failed", problem, cure)
    else:
        yield Finding("data", "ok", str(home_dir()))
    yield kernel_cache_check()


def kernel_cache_check() -> Finding:
    """Never a failure, since uavsim runs without a cache."""
    from uavsim.sim.kernels.cache import cache_problem, damaged_files, spare_dir

    name, folder = "kernel cache", cache_dir()
    if problem := cache_problem(folder):
        instead = f"kernels go to {spare}" if (spare := spare_dir()) else "every start compiles"
        cure = "To keep compiled kernels, make it writable or set XDG_CACHE_HOME to another folder."
        return Finding(name, "warning", f"{problem}; {instead}", cure)
    if damaged := damaged_files(folder):
        cure = "Their kernels are compiled again when needed. The folder is safe to delete."
        return Finding(name, "warning", f"{folder}: damaged files: {len(damaged)}", cure)
    return Finding(name, "ok", str(folder))


def _try(code: str) -> tuple[str, str]:
    """What it prints, and its fault. A library that was built for another Python may crash."""
    try:
        ended = subprocess.run(
            [sys.executable, "-P", "-c", code],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_IMPORT_S,
        )
    except subprocess.TimeoutExpired:
        return "", "it hangs"
    last_line = ended.stderr.strip().rpartition("\n")[2]
    return ended.stdout.strip(), (last_line or "it crashes") if ended.returncode else ""


def _ros() -> Iterator[Finding]:
    if not os.environ.get("AMENT_PREFIX_PATH"):
        found = sorted(
            Path("/opt/ros").glob("*/setup.bash"),
            key=lambda path: (path.parent.name not in ros_setup.RELEASES, path),
        )
        cure = f"run: source {found[0]}" if found else "install ROS 2 Jazzy or Lyrical."
        state = "not sourced" if found else "not installed"
        yield Finding("ROS 2", "note", f"{state}; rusim works without it", f"For the graph, {cure}")
        return
    if problem := ros_setup.release_problem():
        yield Finding("ROS 2", "warning", *problem.rsplit(". ", 1))
    if problem := ros_setup.middleware_problem():
        yield Finding("ROS 2", "warning", *problem.rsplit(". ", 1))
        return
    if os.environ.get("ROS_STATIC_PEERS"):
        _, fault = _try("from uavsim.nodes.static_peers import static_peers; static_peers()")
        if fault:
            yield Finding("ROS 2", "warning", fault.partition(": ")[2], "Correct it, or unset it.")
    summary, _ = _try("from uavsim.ros_setup import summary; print(summary())")
    if summary:
        yield Finding("ROS 2", "ok", f"{summary}, domain {os.environ.get('ROS_DOMAIN_ID') or 0}")
    # One process tries them all. Only if it fails is each tried alone.
    suspects = _ROS_MODULES if _try(f"import {', '.join(_ROS_MODULES)}")[1] else {}
    for module, cure in suspects.items():
        if fault := _try(f"import {module}")[1]:
            yield Finding("ROS 2", "warning", f"{module} does not load: {fault}", cure)
            return
    yield from launch_files()


def launch_files() -> Iterator[Finding]:
    """A build copies them, so after a pull they may lack arguments that the nodes expect."""
    prefixes = os.environ["AMENT_PREFIX_PATH"].split(os.pathsep)
    built = next(filter(Path.is_dir, (Path(p, "share/uavsim/launch") for p in prefixes)), None)
    if built is None:
        yield Finding("launch files", "warning", "ROS 2 does not find the package uavsim", _BUILD)
        return
    sources = sorted((config_dir().parent / "launch").glob("*.py"))
    copies = {path.name: path.read_bytes() for path in built.glob("*.py")}
    if stale := [path.name for path in sources if copies.get(path.name) != path.read_bytes()]:
        yield Finding(
            "launch files", "warning", f"changed since the build: {', '.join(stale)}", _BUILD
        )
    else:
        yield Finding("launch files", "ok", "ros2 launch uavsim sim.launch.py --show-args")


def _plugins() -> Iterator[Finding]:
    from uavsim.plugins.loading import installed_catalog
    from uavsim.plugins.registry import PluginRegistry

    catalog = installed_catalog()
    yield Finding(
        "catalog", "ok", f"{len(catalog.vehicles)} vehicles, {len(catalog.tracks)} tracks"
    )
    for plugin_id, reason in catalog.broken.items():
        cure = f"Install it again, or remove it with `rusim plugin remove {plugin_id}` or with pip."
        if plugin_id == PluginRegistry().file.name:
            cure = "Repair that file, or remove it and install your plugins again."
        yield Finding("plugin", "failed", f"{plugin_id}: {reason}", cure)


def _runtime(base_url: str | None) -> Iterator[Finding]:
    from uavsim.contract import CONTRACT_VERSION

    try:
        contract, health = ask(base_url, "/contract"), ask(base_url, "/health")
    except UavsimError as error:
        status: Literal["note", "warning", "failed"] = "warning"
        detail, cure = str(error), "Name a runtime with --base-url; `rusim discover` finds them."
        if isinstance(error, NotListeningError):
            status, detail, cure = "note", f"none at {error.url}", _START
        yield Finding("runtime", status if base_url is None else "failed", detail, cure)
        return
    host, port = address(base_url)
    version = contract["contractVersion"]
    detail = f"{contract['simulatorName']} at {host}:{port}, contract {version}"
    if version.split(".")[0] == CONTRACT_VERSION.split(".")[0]:
        yield Finding("runtime", "ok", detail)
    else:
        cure = f"This rusim speaks {CONTRACT_VERSION}. Use one release on both sides."
        yield Finding("runtime", "failed", detail, cure)
    if health.get("emergencyStop"):
        cure = "When it is safe, POST /emergency-stop/clear."
        yield Finding("runtime", "warning", "its emergency stop is latched", cure)
    for plugin in health.get("brokenPlugins", ()):
        cure = "Mend or remove it on that machine, then restart the runtime."
        yield Finding("runtime's plugin", "failed", f"{plugin['id']}: {plugin['reason']}", cure)


def _is_runtime_up() -> bool:
    try:
        ask(None, "/health", timeout_s=3)
    except UavsimError:
        return False
    return True


def _ports() -> Iterator[Finding]:
    host = os.environ.get("UAVSIM_API_HOST") or "127.0.0.1"
    for name, (variable, usual) in _PORTS.items():
        text = os.environ.get(variable, "").strip() or str(usual)
        if not (text.isdecimal() and len(text) <= 5 and int(text) <= 65535):
            yield Finding(name, "failed", f"{variable} is {text!r}", "Set it to 0 to 65535.")
            continue
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            socket.create_server((host, int(text)), family=family).close()
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:  # right for a client, so no failure
                cure = "To serve from here, change UAVSIM_API_HOST."
                yield Finding(name, "note", f"{host} is another machine", cure)
            elif error.errno != errno.EADDRINUSE:
                cure = f"Change UAVSIM_API_HOST or {variable}."
                yield Finding(name, "failed", f"{host}:{text}: {error.strerror}", cure)
            elif _is_runtime_up():
                yield Finding(name, "ok", f"{text} is in use, and a runtime is up")
            else:
                cure = f"Stop the program that has it, or set {variable} to another."
                yield Finding(name, "warning", f"{text} is in use", cure)
        else:
            yield Finding(name, "ok", f"{text} is free" if int(text) else "any free one")


def doctor(base_url: BaseUrl = None, as_json: AsJson = None) -> None:
    """Check Python, ROS 2, ports, plugins and a runtime. Exits with 1 if a check fails.

    Example: rusim doctor --base-url http://127.0.0.1:8001
    """
    groups = {
        "Python": _python(),
        "folders": _folders(),
        "ROS 2": _ros(),
        "ports": _ports(),
        "catalog": _plugins(),
        "runtime": _runtime(base_url),
    }
    checks: list[Finding] = []
    with progress() as bar:
        for name, group in bar.track(groups.items(), description="checking"):
            try:
                checks.extend(group)
            except Exception as error:  # a broken installation is what it is run for
                checks.append(Finding(name, "failed", describe(error), _REINSTALL))
    is_well = all(check.status != "failed" for check in checks)
    if wants_json(as_json):
        print_json({"ok": is_well, "checks": [check._asdict() for check in checks]})
    else:
        rows: list[tuple[str, ...]] = []
        for check in checks:
            rows += [check[:3], ("", "", check.cure)] if check.cure else [check[:3]]
        print_table(("CHECK", "STATUS", "DETAIL"), rows)
    if not is_well:
        raise typer.Exit(1)
