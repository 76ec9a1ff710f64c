"""The part of a report that is about behavior services: vehicles, messages and attacks."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uavsim.behavior.framework.flat import MOST_VALUES, flattened
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.behavior.radio import DELIVERED, Hop
from uavsim.behavior.reception import OVERALL, Receipt
from uavsim.errors import InputError
from uavsim.files.storage import drafting
from uavsim.recording.tables import MOST_ROWS, Row, Table, write_table
from uavsim.recording.trails import Trails
from uavsim.scenario.runtime.scene import Scene
from uavsim.scenario.runtime.world_state import focus_m
from uavsim.sim.records import TICKS_PER_S

FILES = ("vehicles.csv", "messages.csv", "sniffed.csv", "paths.png", "arms*.png", "comparison.png")
_MESSAGE_COLUMNS = (
    "sent_s ended_s sender_id claimed_sender_id src_service_type"
    " dst_owner_id receiver_id dst_service_type payload_type fate"
    " label attack_name stage_name attacker passed verdict"
)
_COMPARED = ("collisions", "near_misses", "throughput_vph", "mean_delay_s", "max_delay_s")


def comparison(attacked: dict[str, Any], unattacked: dict[str, Any]) -> dict[str, Any]:
    """Figures from two runs' metrics, side by side."""

    counted = sorted({*attacked["counts"], *unattacked["counts"]})

    def figures(metrics: dict[str, Any]) -> dict[str, Any]:
        return {
            **{name: metrics[name] for name in _COMPARED},
            **{f"vehicles_{one}": metrics["vehicles"][one] for one in ("through", "stranded")},
            **{f"messages_{one}": metrics["messages"][one] for one in ("sent", "delivered")},
            **{
                f"messages_refused_{label}": metrics["detection"][OVERALL][f"{one}_positives"]
                for label, one in (("tampered", "true"), ("true", "false"))
            },
            "service_failures": len(metrics["service_failures"]),
            **{f"counts.{name}": metrics["counts"].get(name, 0) for name in counted},
        }

    calm = figures(unattacked)
    return {
        name: {"attacked": value, "unattacked": calm[name]}
        for name, value in figures(attacked).items()
    }


class TrafficReport:
    def __init__(self, scene: Scene, behavior: BehaviorParticipant, folder: Path) -> None:
        assert behavior.network
        self._scene, self._folder = scene, folder
        self._behavior, self._network = behavior, behavior.network
        self._trails = Trails(scene.simulation.state.bodies)
        self._drafting = contextlib.ExitStack()  # an unfinished table must not pass for whole
        self._draft = self._drafting.enter_context(drafting(folder / "messages.csv"))
        self._messages, self._hops = Table(self._draft), 0
        self._messages.add(_MESSAGE_COLUMNS.split())
        self._behavior.watchers.append(self._trails.watch)
        self._network.radio.watchers.append(self._note_fate)
        self._network.reception.watchers.append(self._note)

    def _note_fate(self, tick: int, hop: Hop, fate: str) -> None:
        if fate != DELIVERED:  # else its row waits for the receiver's verdict
            self._note(tick, Receipt(hop, fate))

    def _note(self, tick: int, receipt: Receipt) -> None:
        self._hops += 1
        if self._hops > MOST_ROWS:
            return
        hop, message = receipt.hop, receipt.hop.message
        times_s = hop.sent_tick / TICKS_PER_S, tick / TICKS_PER_S
        source = hop.sender_id, message.src_owner_id, message.src_service_type
        target = message.dst_owner_id, hop.receiver_id, message.dst_service_type
        outcome = type(message.payload).__name__, receipt.fate
        truth = ("tampered", *hop.tampering) if hop.tampering else ("true", "", "", "")
        checks = ";".join(receipt.passed), ";".join(receipt.verdicts)
        try:
            self._messages.add((*times_s, *source, *target, *outcome, *truth, *checks))
        except OSError as error:
            raise InputError(f"{self._folder / 'messages.csv'}: {error.strerror}") from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._messages.close()
        self._draft.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):  # with the draft gone, nothing is named
            self._drafting.close()

    def rows_left_out(self) -> dict[str, int]:
        """Of each table that is cut short."""
        runs = [run for attack in self._network.attacks for run in attack.runs]
        counts = {
            "messages.csv": self._hops - MOST_ROWS,
            "sniffed.csv": sum(
                run.effect["sniffed"] - len(getattr(run.stage, "captured", ())) for run in runs
            ),
        }
        return {name: count for name, count in counts.items() if count > 0}

    def write(self, unattacked: Scene | None) -> None:
        from uavsim.recording import traffic_plots

        folder, layout = self._folder, self._scene.simulation.specs[0].layout
        self._messages.close()
        self._drafting.close()
        vehicles = self._behavior.score.rows()
        write_table(folder / "vehicles.csv", vehicles)
        if names := dict.fromkeys(name for row in self._sniffed() for name in row):
            columns = list(names)[:MOST_VALUES]
            rows = ({name: row.get(name) for name in columns} for row in self._sniffed())
            write_table(folder / "sniffed.csv", rows)
        end_s = self._scene.tick / TICKS_PER_S
        spans = [span for one in self._network.attacks for span in traffic_plots.spans(one, end_s)]
        traffic_plots.plot_paths(self._trails, layout, focus_m(self._scene), folder / "paths.png")
        for number, junction in enumerate(layout.junctions):
            path = folder / f"arms{f'-{number}' if number else ''}.png"
            traffic_plots.plot_arms(self._trails, number, junction, spans, path)
        other = unattacked and unattacked.participants.find(BehaviorParticipant)
        if unattacked and other and self._behavior.traffic:
            calm = other.score.rows()
            end_s = max(end_s, unattacked.tick / TICKS_PER_S)
            traffic_plots.plot_comparison(vehicles, calm, spans, end_s, folder / "comparison.png")

    def _sniffed(self) -> Iterator[Row]:
        for attack in self._network.attacks:
            for run in attack.runs:
                for time_s, node_id, item in getattr(run.stage, "captured", ()):
                    yield {
                        "attack_name": attack.name,
                        "stage_name": run.spec.id,
                        "sniffed_s": time_s,
                        "sniffed_on": node_id,
                        "payload_type": type(getattr(item, "payload", item)).__name__,
                        **flattened(item),
                    }
