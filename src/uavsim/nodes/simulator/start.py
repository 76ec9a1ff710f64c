"""The runtime that `sim_runtime` begins with."""

import time

from rclpy.node import Node

from uavsim.behavior.framework.registry import load_files
from uavsim.errors import InputError, quoted
from uavsim.nodes.shell import (
    parameter,
    state_dir,
    words_parameter,
)
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.format.loader import load_trusted_scenario
from uavsim.scenario.format.overrides import parse_overrides
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.recovery import RecoverableRuntime


def start_runtime(node: Node) -> Runtime:
    name = parameter(node, "scenario", "corridor", "A scenario file, a shipped name, or none.")
    seed = parameter(node, "seed", "", "Replaces the scenario's seed.")
    pairs = words_parameter(node, "set", "KEY=VALUE pairs that override every reset.")
    load_files(words_parameter(node, "behavior_files", "Python files with services of your own."))
    try:
        number = int(seed) if seed else None
    except ValueError:
        raise InputError(f"seed: should be a whole number, not {quoted(seed)}") from None
    catalog = installed_catalog()
    # Other nodes may outlive this one, and must not take its first episode for one they know.
    first_episode = time.time_ns() // 1000
    runtime = RecoverableRuntime(
        catalog, parse_overrides(pairs, catalog), first_episode, state_dir(node)
    )
    if runtime.recover(time.monotonic()):
        stop = ", and the emergency stop is still latched" if runtime.emergency_stop else ""
        node.get_logger().warning(f"the simulator is back. Its last scene begins again{stop}")
    elif name != "none":
        scenario = load_trusted_scenario(name, number)
        scenario.start(runtime)
        for warning in scenario.warnings:
            node.get_logger().warning(warning)
        runtime.play(time.monotonic())
    runtime.start_noting()
    return runtime
