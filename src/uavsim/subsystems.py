"""The one place where subsystems are registered. Each is loaded when it is first needed."""

from typing import NamedTuple

OWN_SUBSYSTEMS_VARIABLE = "UAVSIM_SUBSYSTEMS"  # users' own, as FILE.py:CLASS or MODULE:CLASS


class Registration(NamedTuple):
    """Classes, as MODULE:CLASS."""

    subsystem: str
    channel: str = ""  # its topics in `sim_runtime`; by default those of a controller


SUBSYSTEMS = (
    Registration("uavsim.parking.subsystem:Fleet", "uavsim.nodes.parking.channel:FleetChannel"),
    Registration(
        "uavsim.behavior.subsystem:Behavior", "uavsim.nodes.behavior.channel:BehaviorChannel"
    ),
    Registration(
        "uavsim.autopilot.subsystem:Autopilot", "uavsim.nodes.autopilot.channel:AutopilotChannel"
    ),
    Registration(
        "uavsim.parking.subsystem:Chassis", "uavsim.nodes.parking.emulated_ports:EmulatedPorts"
    ),
)
