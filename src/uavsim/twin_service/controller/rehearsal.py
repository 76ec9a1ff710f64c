"""The faults that a twin would report for a drive, found without one."""

from collections.abc import Callable, Iterable, Iterator

from uavsim.errors import InputError, quoted
from uavsim.geometry.pose import Pose
from uavsim.recording.folders import folder_of
from uavsim.twin.codec import from_json
from uavsim.twin.faults import Code
from uavsim.twin.messages import DriveData, InitConfig
from uavsim.twin.motion import Car
from uavsim.twin.scenes import resolve
from uavsim.twin.sequence import Sequencer
from uavsim.twin_service.controller.fields import Drive, Warn

Report = Callable[[int, str], None]
_SAME_FAULT_S = 1.0


def _check_task(init: InitConfig, report: Report, warn: Warn) -> None:
    try:
        if not resolve(init).spawn_found:
            missing = quoted(init.scene.spawn_point)
            report(Code.SPAWN_POINT.value, f"no spawn point is named {missing}")
    except InputError as error:
        warn(f"{error}. Any other has to be among the twin's own scenes")
    try:
        if init.recording.enabled:
            folder_of(init.recording.record_id)
    except InputError as error:
        report(Code.RECORD_ID.value, f"recording.recordId: {error}")


def rehearsed(
    init: InitConfig, drives: Iterable[Drive], report: Report, warn: Warn
) -> Iterator[Drive]:
    """The same drives. `report` gets each fault's code and text, once for as long as it lasts."""
    _check_task(init, report, warn)
    sequencer, car = Sequencer(), Car(init.vehicle_params, Pose(), None)
    disagreed_s = None
    for drive in drives:
        sample = from_json(drive)
        assert isinstance(sample, DriveData)
        step = sequencer.accept(sample)
        car.advance(sample, step.step_s, step.elapsed_s)
        if step.fault:
            report(step.fault.code, f"at {step.elapsed_s:.2f} s, {step.fault.message}")
        if car.disagreement:
            if disagreed_s is None or step.elapsed_s - disagreed_s > _SAME_FAULT_S:
                report(Code.SENSORS.value, f"at {step.elapsed_s:.2f} s, {car.disagreement}")
            disagreed_s = step.elapsed_s
        yield drive
