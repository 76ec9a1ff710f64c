"""Goes through a recording once, for all that its report and its player show."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from uavsim.twin.lesson.ground import Ground
from uavsim.twin.lesson.judge import Judge
from uavsim.twin.lesson.rules import Rules
from uavsim.twin.lesson.signals import Signals
from uavsim.twin.messages import FrameRecord
from uavsim.twin.sequence import LONGEST_GAP_S
from uavsim.twin_service.record_messages import is_continuous
from uavsim.twin_service.recordings import Recording

_SPACING_M = 0.2


@dataclass
class Stretch:
    """A part of the rear axle's path, in one direction and without a gap."""

    is_reverse: bool
    points_m: list[tuple[float, float]]


@dataclass
class Review:
    judge: Judge
    ground: Ground = field(default_factory=Ground)
    path: list[Stretch] = field(default_factory=list)
    gaps_s: list[tuple[float, float]] = field(default_factory=list)  # from and to
    distance_m: float = 0.0
    top_speed_kmh: float = 0.0
    has_fixes: bool = False

    def add_step(self, before: FrameRecord, frame: FrameRecord) -> None:
        here_m = frame.pos.x, frame.pos.z
        if not is_continuous(before, frame):
            self.path.append(Stretch(frame.visual.gear < 0, [here_m]))
            return
        self.distance_m += (before.vel.speed + frame.vel.speed) / 7200 * (frame.ts - before.ts)
        last = self.path[-1]
        if frame.visual.gear and (frame.visual.gear < 0) != last.is_reverse:
            last.points_m.append(here_m)
            self.path.append(Stretch(not last.is_reverse, [here_m]))
        elif math.dist(last.points_m[-1], here_m) >= _SPACING_M:
            last.points_m.append(here_m)


def review(
    recording: Recording, rules: Rules, is_wanted: Callable[[], bool] = lambda: True
) -> Review:
    """Times count from the first frame, as a playback's do. It ends early once it is not wanted."""
    made = Review(Judge(rules, recording.init.vehicle_params))
    before, before_s = None, 0.0
    for time_ns, drive, frame, _, made.ground, signals in recording.moments():
        if not is_wanted():
            break
        time_s = (time_ns - recording.start_ns) / 1e9
        made.judge.observe(time_s, drive, frame, made.ground, signals or Signals())
        if time_s - before_s > LONGEST_GAP_S:
            made.gaps_s.append((before_s, time_s))
        has_fixes = frame.gps.accuracy is not None
        # Until its fixes have found the car, it is elsewhere.
        if before is None or (has_fixes, frame.scene_file) != (made.has_fixes, before.scene_file):
            made.path = [Stretch(frame.visual.gear < 0, [(frame.pos.x, frame.pos.z)])]
        else:
            made.add_step(before, frame)
        made.top_speed_kmh = max(made.top_speed_kmh, frame.vel.speed)
        before, before_s, made.has_fixes = frame, time_s, has_fixes
    return made
