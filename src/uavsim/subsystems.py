"""The one place where subsystems are registered. Each is loaded when it is first needed."""

from typing import NamedTuple

OWN_SUBSYSTEMS_VARIABLE = "UAVSIM_SUBSYSTEMS"  # users' own, as FILE.py:CLASS or MODULE:CLASS


class Registration(NamedTuple):
    """Where the parts of a subsystem are. Classes are given as MODULE:CLASS."""

    subsystem: str
    channel: str = ""  # its topics in `sim_runtime`; by default those of a controller
    operations: str = ""  # the module that declares them
    client: str = ""  # for those that are more than one service call in the graph


SUBSYSTEMS = (
    Registration(
        "uavsim.parking.subsystem:Fleet",
        "uavsim.nodes.parking.channel:FleetChannel",
        "uavsim.parking.operations",
        "uavsim.nodes.parking.client:FleetClient",
    ),
    Registration(
        "uavsim.behavior.subsystem:Behavior",
        "uavsim.nodes.behavior.channel:BehaviorChannel",
        "uavsim.behavior.operations",
    ),
    Registration(
        "uavsim.autopilot.subsystem:Autopilot",
        "uavsim.nodes.autopilot.channel:AutopilotChannel",
        "uavsim.autopilot.operations",
    ),
    Registration(
        "uavsim.parking.subsystem:Chassis", "uavsim.nodes.parking.emulated_ports:EmulatedPorts"
    ),
)
