"""One attack's lifecycle. It is looked at when a tick ends, so its effects begin in the next."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from uavsim.behavior.attacks import taps
from uavsim.behavior.attacks.conditions import Readings, holds, items_in, snapshot
from uavsim.behavior.attacks.labelling import OUT_OF_REACH, Labeller, OutOfReachError
from uavsim.behavior.attacks.schema import (
    ACTIVE,
    FAIL,
    INACTIVE,
    STOPPED,
    SUCCESS,
    AttackSpec,
    Condition,
    ConditionSource,
    Stage,
)
from uavsim.behavior.framework.message import OUTSIDER, Attacker, Tampering
from uavsim.behavior.framework.owners import Owner
from uavsim.behavior.framework.protocol import BehaviorService
from uavsim.errors import InputError, describe
from uavsim.sim.randomness import Stream
from uavsim.sim.records import TICKS_PER_S

_log = logging.getLogger(__name__)
KEPT_EVENTS = 1000
_NO_ACTS = ("seen", "paths_missed", OUT_OF_REACH)
_NO_EFFECT = "no message was affected"


class StageEvent(NamedTuple):
    """An event of the attack as a whole has a blank `stage_name`."""

    time_s: float
    stage_name: str
    status: str
    reason: str


class _Run:
    """One stage, with its wrappers by the node that they are on."""

    unsaved = ("spec", "wrappings")

    def __init__(self, spec: Stage) -> None:
        self.spec, self.stage = spec, spec.make()
        self.status, self.since_s = INACTIVE, 0.0
        self.effect: Counter[str] = Counter()
        self.has_acted = self.is_on = False
        self.taps: dict[str, list[taps.Tap]] = {}
        self.wrappings: dict[taps.Tap, taps.Wrapping] = {}

    def release(self, node_id: str) -> None:
        for tap in reversed(self.taps.pop(node_id, [])):
            self.wrappings.pop(tap)()

    def take_off(self) -> None:
        self.is_on = False
        for node_id in list(self.taps):
            self.release(node_id)


class Attack:
    """Starts, advances and ends the stages of one attack file, as its triggers say."""

    unsaved = ("spec", "attacker", "_labeller", "_sources", "_before")

    def __init__(
        self, spec: AttackSpec, seed: int, labeller: Labeller, attacker: Attacker | None = None
    ) -> None:
        """`attacker` overrides the file's."""
        self.spec, self.name, self._labeller = spec, spec.name, labeller
        self.attacker = attacker or spec.attacker
        for stage in spec.stages if self.attacker == OUTSIDER else ():
            if problem := spec.beyond_an_outsider(stage):
                raise InputError(f"radio.attacker: in {spec.name}, {problem}", "radio.attacker")
        self.status = INACTIVE
        self.reason = "it has not started" if spec.start_trigger else "it has no start trigger"
        self.history: deque[StageEvent] = deque(maxlen=KEPT_EVENTS)
        self.runs = [_Run(stage) for stage in spec.stages]
        self.targets: dict[str, Owner] = {}
        self._seed, self._time_s, self._since_s = seed, 0.0, 0.0
        self._is_over = self._is_by_hand = False
        self._fault = ""
        self._sources = {source for _, source in spec.sources()}
        self._now: dict[ConditionSource, Readings] = {}
        self._before: dict[ConditionSource, Readings] = {}

    def update(self, tick: int, nodes: Mapping[str, Owner]) -> None:
        """Read the triggers at the end of a tick, and put stages on or take them off."""
        self._time_s = tick / TICKS_PER_S
        if self._is_over:
            return
        try:
            self._step(tick, nodes)
        except Exception as error:  # users' states and bindings may do anything
            self._fault = f"reading or wrapping a service raised {describe(error)}"
            self._end(FAIL, self._fault)

    def start(self, tick: int, nodes: Mapping[str, Owner]) -> None:
        """By hand: every stage is on from now until `stop`, and no trigger counts any more."""
        if self.status == ACTIVE:
            return
        self._is_over, self._is_by_hand, self._fault = False, True, ""
        self._since_s = self._time_s = tick / TICKS_PER_S
        self._set(ACTIVE, "it was started by hand")
        for run in self.runs:
            run.status = INACTIVE
        self.update(tick, nodes)

    def stop(self) -> None:
        """By hand. Its start trigger, which may still hold, does not bring it back."""
        if self.status == ACTIVE:
            self._end(FAIL if self._fault else STOPPED, self._fault or "it was stopped by hand")
            self._is_over = True

    def _read_all(self, tick: int, nodes: Mapping[str, Owner]) -> dict[ConditionSource, Readings]:
        return {source: self._read(source, tick, nodes) for source in self._sources}

    def _step(self, tick: int, nodes: Mapping[str, Owner]) -> None:
        self._before, self._now, spec = self._now, self._read_all(tick, nodes), self.spec
        if self._fault:
            self._end(FAIL, self._fault)
        elif self._is_by_hand:
            self._find_targets(nodes)
            self._keep_all_on()
        elif spec.stop_trigger and self._holds(spec.stop_trigger):
            if self.status == ACTIVE:
                self._end(STOPPED, "its stop trigger held")
        elif self.status == ACTIVE:
            self._find_targets(nodes)
            self._advance()
        elif (
            spec.start_trigger
            and self._holds(spec.start_trigger)
            and self._holds(spec.requirements)
        ):
            self._start(tick, nodes)

    def release(self, node_id: str) -> None:
        self.targets.pop(node_id, None)
        for run in self.runs:
            run.release(node_id)

    def close(self) -> None:
        if self.status == ACTIVE and self._fault:
            self._end(FAIL, self._fault)
        elif self.status == ACTIVE:
            self._complete("the run ended")

    def _read(self, source: ConditionSource, tick: int, nodes: Mapping[str, Owner]) -> Readings:
        if source.kind == "snapshot":
            return dict(snapshot(source, nodes))
        if source.kind == "time":
            return {("", ""): tick if source.reads == "tick" else self._time_s}
        status, since_s, is_on = self.status, self._since_s, self.status == ACTIVE
        if source.kind == "stage":
            run = next(run for run in self.runs if run.spec.id == source.stage_id)
            status, since_s, is_on = run.status, run.since_s, run.is_on
        active_s = round(self._time_s - since_s, 6) if is_on else None
        return {("", ""): status if source.reads == "status" else active_s}

    def _holds(self, condition: Condition | None) -> bool:
        return condition is None or holds(condition, self._now, self._before)

    def _start(self, tick: int, nodes: Mapping[str, Owner]) -> None:
        self._find_targets(nodes)
        if not self.targets:
            self._set(FAIL, "it found no target, and may try again")
            return
        self._since_s = self._time_s
        self._set(ACTIVE, "its start trigger held")
        for run in self.runs:
            run.status = INACTIVE
        self._now = self._read_all(tick, nodes)  # no stage may see the last round's statuses
        self._advance()

    def _find_targets(self, nodes: Mapping[str, Owner]) -> None:
        """Later arrivals are caught too. A target stays one for as long as it is there."""
        targets = self.spec.targets
        if targets.selection == "first" and self.targets:
            return
        named: set[str] = set()
        for _, value in snapshot(targets.source, nodes):
            named.update([value] if isinstance(value, str) else map(str, items_in(value)))
        new = sorted(name for name in named if name in nodes and name not in self.targets)
        self.targets.update(
            (name, nodes[name]) for name in new[: 1 if targets.selection == "first" else None]
        )

    def _advance(self) -> None:
        turn_has_come = True
        for run in self.runs:
            stage = run.spec
            if run.status == INACTIVE:
                trigger = stage.stage_start_trigger
                if (self._holds(trigger) if trigger else turn_has_come) and self._holds(
                    stage.requirements
                ):
                    self._begin(run)
            elif (
                run.status == ACTIVE
                and stage.stage_stop_trigger
                and self._holds(stage.stage_stop_trigger)
            ):
                run.take_off()
                self._mark(run, SUCCESS, "its stop trigger held" if run.has_acted else _NO_EFFECT)
            if run.status == FAIL:
                self._end(FAIL, f"stage {stage.id} failed")
                return
            if run.is_on:
                self._put_on(run)
            turn_has_come = run.status == SUCCESS
        # A last stage without a stop trigger would be taken off before it had seen anything.
        latest = max(reversed(self.runs), key=lambda run: run.since_s)
        if all(run.status == SUCCESS for run in self.runs) and not latest.is_on:
            self._complete("every stage ended")

    def _keep_all_on(self) -> None:
        for run in self.runs:
            if run.status == INACTIVE:
                self._begin(run)
            if run.status == FAIL:
                self._end(FAIL, f"stage {run.spec.id} failed")
                return
            self._put_on(run)

    def _begin(self, run: _Run) -> None:
        run.since_s, run.is_on = self._time_s, True
        self._put_on(run)
        if self.targets and not run.wrappings:
            self._mark(run, FAIL, f"no target offers {' and '.join(run.spec.wrapped)}")
            return
        self._mark(run, ACTIVE, "its wrappers are on")
        if not run.spec.stage_stop_trigger:
            self._mark(run, SUCCESS, "its wrappers stay on until the attack ends")

    def _put_on(self, run: _Run) -> None:
        wanted, capabilities = self.spec.targets.resolve_to.service_type, None
        for node_id, node in self.targets.items():
            if node_id not in run.taps:
                capabilities = capabilities or run.spec.wrapped
                run.taps[node_id] = [
                    self._tap(run, node, service, capability)
                    for service in node.services.values()
                    if wanted in (None, service.service_type)
                    and all(taps.can_wrap(service, one) for one in capabilities)
                    for capability in capabilities
                ]

    def _tap(self, run: _Run, node: Owner, service: BehaviorService, capability: Any) -> taps.Tap:
        where = (node.id, service.service_type, capability)
        stream = Stream(self._seed, "attack", self.name, run.spec.id, run.since_s, *map(str, where))
        tap = taps.Tap(*where, stream, run.effect, lambda: node.time_s)
        self.wrap(run, tap, service)
        return tap

    def all_taps(self) -> Iterator[tuple[_Run, taps.Tap]]:
        return ((run, tap) for run in self.runs for some in run.taps.values() for tap in some)

    def wrap(self, run: _Run, tap: taps.Tap, service: BehaviorService) -> None:
        """Let the stage see what the tap's binding returns."""
        tampering = Tampering(self.name, run.spec.id, self.attacker)

        def layer(items: list[Any]) -> list[Any]:
            try:
                passed, is_changed = self._labeller.apply(run.stage.tamper, items, tap, tampering)
            except OutOfReachError as error:
                self._fault = self._fault or f"stage {run.spec.id}: {error}"
                return items
            except Exception as error:  # the stage's fault is not the service's
                self._fault = self._fault or f"stage {run.spec.id} raised {describe(error)}"
                return items
            if not run.has_acted:
                counted = (count for key, count in run.effect.items() if key not in _NO_ACTS)
                run.has_acted = is_changed or any(counted)
            return passed

        # An outsider is next to the air: after insiders on the way out, before them on the way in.
        outward = 1 if tap.capability.endswith(".submit") else -1
        rank = outward if self.attacker == OUTSIDER else 0
        run.wrappings[tap] = taps.wrap(service, tap.capability, layer, rank)

    def _complete(self, reason: str) -> None:
        if any(run.has_acted for run in self.runs):
            self._end(SUCCESS, reason)
        elif self.effect.get(OUT_OF_REACH):
            self._end(FAIL, f"{_NO_EFFECT}: an outsider cannot reach those within a node")
        else:
            self._end(FAIL, _NO_EFFECT)

    def _end(self, status: str, reason: str) -> None:
        for run in reversed(self.runs):
            run.take_off()
            if run.status == ACTIVE:
                self._mark(run, STOPPED, "the attack ended")
        self.targets.clear()
        self._is_over = status != STOPPED
        self._set(status, reason)
        if self._fault:
            _log.error("attack %s: %s", self.name, reason)

    def _mark(self, run: _Run, status: str, reason: str) -> None:
        run.status = status
        self.history.append(StageEvent(self._time_s, run.spec.id, status, reason))

    def _set(self, status: str, reason: str) -> None:
        if (status, reason) != (self.status, self.reason):
            self.status, self.reason = status, reason
            self.history.append(StageEvent(self._time_s, "", status, reason))

    @property
    def effect(self) -> dict[str, int]:
        """How many messages its stages saw, dropped, rewrote and so on."""
        total = sum((run.effect for run in self.runs), Counter[str]())
        return dict(sorted((str(act), int(count)) for act, count in total.items()))

    def result(self) -> dict[str, Any]:
        """Its outcome and history, for a run's metrics."""
        events = [event._asdict() for event in self.history]
        return {
            "attack_name": self.name,
            "attacker": self.attacker,
            "status": "stop" if self.status == STOPPED else self.status,
            "reason": self.reason,
            "effect": self.effect,
            "history": [
                {key: one[key] for key in ("time_s", "status", "reason")}
                for one in events
                if not one["stage_name"]
            ],
            "stage_history": [one for one in events if one["stage_name"]],
        }
