"""What a driver knows of the road: its lane, the next signal, and what it is waiting for."""

from typing import Any

from libsumo import lane, simulation, trafficlight, vehicle

from uavsim.sumo_worker.names import FOR_A_LIGHT, FOR_A_VEHICLE, FOR_ITS_STOP, FOR_ITS_TURN, MIRROR

_NEAR_M = 8.0
_COLOURS = {
    **dict.fromkeys("ru", "red"),
    **dict.fromkeys("yY", "yellow"),
    **dict.fromkeys("Ggs", "green"),
}


def waits_for(name: str) -> str:
    if vehicle.getSpeed(name) >= 0.1:
        return ""
    if vehicle.isStopped(name):
        return FOR_ITS_STOP
    leader, gap_m = vehicle.getLeader(name, _NEAR_M) or ("", 0.0)
    if leader and gap_m < _NEAR_M:
        return leader if leader.startswith(MIRROR) else FOR_A_VEHICLE
    lights = vehicle.getNextTLS(name)
    return (
        FOR_A_LIGHT if lights and lights[0][2] < _NEAR_M and lights[0][3] in "ru" else FOR_ITS_TURN
    )


class Roadside:
    def __init__(self) -> None:
        self._phases: dict[tuple[str, str], list[tuple[str, float]]] = {}

    def road_of(self, name: str) -> tuple[Any, ...]:
        """The fields of a `RoadPosition`."""
        lane_id = vehicle.getLaneID(name)
        limit_mps = lane.getMaxSpeed(lane_id) if lane_id else 0.0  # it has none while parked
        place = (
            vehicle.getRoadID(name),
            max(vehicle.getLaneIndex(name), 0),
            vehicle.getLanePosition(name),
        )
        for signal, index, away_m, state in vehicle.getNextTLS(name):
            if colour := _COLOURS.get(state):
                return *place, limit_mps, colour, away_m, self._lasts_s(signal, index, colour)
        return *place, limit_mps

    def _lasts_s(self, signal: str, index: int, colour: str) -> float:
        """Until the colour changes, if the phases keep their usual order and length."""
        if (key := (signal, trafficlight.getProgram(signal))) not in self._phases:
            logics = trafficlight.getAllProgramLogics(signal)
            own = next(one for one in logics if one.programID == key[1])
            self._phases[key] = [(phase.state, phase.duration) for phase in own.phases]
        phases, now = self._phases[key], trafficlight.getPhase(signal)
        lasts_s = max(float(trafficlight.getNextSwitch(signal) - simulation.getTime()), 0.0)
        for state, duration_s in phases[now + 1 :] + phases[: now + 1]:
            if _COLOURS.get(state[index]) != colour:
                return lasts_s
            lasts_s += duration_s
        return float("inf")
