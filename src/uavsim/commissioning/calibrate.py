"""The dialogue in which an engineer jogs each drive, measures, and confirms the result."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol

from uavsim.chassis import cia
from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.sdo import Transfer
from uavsim.commissioning import measurements
from uavsim.commissioning.jog import Jog, Keys, disable_all
from uavsim.commissioning.link import DriveBus
from uavsim.commissioning.objects import drive_labels, encoder_labels, transfer
from uavsim.errors import InputError, UavsimError

Result = tuple[ChassisProfile, str]  # and the words in which it is put to the engineer


class Engineer(Protocol):
    def tell(self, text: str) -> None:
        """Show a line."""

    def confirm(self, question: str) -> bool:
        """There is no default answer."""

    def number(self, question: str) -> float:
        """A finite one."""

    def keys(self, instruction: str) -> AbstractContextManager[Keys]:
        """The keys pressed from now on."""


class Calibration:
    def __init__(
        self, link: DriveBus, profile: ChassisProfile, engineer: Engineer, speed_share: float
    ) -> None:
        self._link, self._profile, self._engineer = link, profile, engineer
        self._speed_share = speed_share
        self._labels = drive_labels(profile) | encoder_labels(profile)
        self._rolls: dict[int, Jog] = {}  # each wheel's last

    def run(self) -> ChassisProfile:
        """The new profile: verified if every result was confirmed."""
        disable_all(self._link, self._profile)
        transfer(self._link, encoder_labels(self._profile), [Transfer(cia.ENCODER_POSITION)])
        if not self._engineer.confirm("Is the robot on blocks, with everyone clear of it?"):
            raise InputError("put the robot on blocks first. Nothing was moved or written")
        wheels, clamps = range(len(self._profile.wheels)), range(len(self._profile.clamps))
        steps: list[Callable[[], Result]] = [
            *(partial(self._steering, wheel) for wheel in wheels),  # first: it defines forwards
            *(partial(self._traction, wheel) for wheel in wheels),
            self._velocity_scale,
            *(partial(self._clamp, clamp) for clamp in clamps),
        ]
        confirmed = [self._settle(step) for step in steps]
        verified = all(confirmed) and self._confirm_unmeasured()
        return measurements.revised(self._profile, verified=verified)

    def _settle(self, step: Callable[[], Result]) -> bool:
        engineer = self._engineer
        while True:
            try:
                profile, words = step()
            except UavsimError as error:
                engineer.tell(f"No result: {error}.")
            else:
                engineer.tell(words)
                if engineer.confirm("Does this agree with what you saw?"):
                    self._profile = profile
                    return True
            if not engineer.confirm("Try again? If not, the profile will not be verified."):
                return False

    def _steering(self, place: int) -> Result:
        wheel = self._profile.wheels[place]
        motor, encoder = wheel.steering.node, wheel.encoder.node
        self._jog(motor, "steer about 90 degrees to the left (anticlockwise from above)")
        turned = self._read(motor, cia.POSITION), self._read(encoder, cia.ENCODER_POSITION)
        angle_deg = self._engineer.number("Angle from straight ahead, in degrees (left is +)?")
        self._jog(motor, "steer exactly straight ahead, in the middle of its travel")
        found = measurements.encoder_from(
            wheel.encoder,
            self._read(encoder, cia.ENCODER_COUNTS_PER_TURN),
            turned[1],
            self._read(encoder, cia.ENCODER_POSITION),
            angle_deg,
        )
        # The encoder measures the angle better than a protractor does.
        steering = measurements.steering_from(
            wheel.steering, turned[0] - self._read(motor, cia.POSITION), found.angle_rad(turned[1])
        )
        wheel = wheel.model_copy(update={"steering": steering, "encoder": found})
        return measurements.with_part(self._profile, wheel), (
            f"{wheel.name}: + steers {'left' if steering.direction > 0 else 'right'}, "
            f"{steering.counts_per_turn:.0f} counts a turn. Its encoder has direction "
            f"{found.direction} and is straight at {found.zero_counts} of {found.counts_per_turn}."
        )

    def _traction(self, place: int) -> Result:
        wheel = self._profile.wheels[place]
        node = wheel.traction.node
        start_counts = self._read(node, cia.POSITION)
        self._rolls[place] = self._jog(node, "mark the tyre, then roll it one whole turn or more")
        moved_counts = self._read(node, cia.POSITION) - start_counts
        rolled_m = self._engineer.number(
            "Turns x circumference, in metres (negative if the tyre's top went backwards)?"
        )
        traction = measurements.traction_from(wheel.traction, moved_counts, rolled_m)
        wheel = wheel.model_copy(update={"traction": traction})
        return measurements.with_part(self._profile, wheel), (
            f"{wheel.name}: + rolls {'forwards' if traction.direction > 0 else 'backwards'}, "
            f"{traction.counts_per_m:.0f} counts a metre."
        )

    def _velocity_scale(self) -> Result:
        motion, rolls = self._profile.motion, self._rolls.values()
        if not (travelled_counts := sum(roll.travelled_counts for roll in rolls)):
            raise InputError("no wheel has rolled, so the velocity unit is unknown")
        scale = measurements.velocity_scale_from(
            motion.velocity_scale, sum(roll.reported_travel for roll in rolls), travelled_counts
        )
        if scale != motion.velocity_scale:
            scale = self._engineer.number(
                f"One count a second measured about {scale:g} velocity units, not "
                f"{motion.velocity_scale:g}. The exact value, from the drives' manual?"
            )
        motion = motion.model_copy(update={"velocity_scale": scale})
        return measurements.revised(self._profile, motion=motion), (
            f"The wheels' drives count {scale:g} velocity units for one count a second."
        )

    def _clamp(self, place: int) -> Result:
        clamp = self._profile.clamps[place]
        self._jog(clamp.node, "close the arm fully")
        closed_counts = self._read(clamp.node, cia.POSITION)
        self._jog(clamp.node, "open the arm fully")
        clamp = measurements.clamp_from(clamp, self._read(clamp.node, cia.POSITION), closed_counts)
        return measurements.with_part(self._profile, clamp), (
            f"{clamp.name} clamp: + {'closes' if clamp.direction > 0 else 'opens'} it, "
            f"open at {clamp.open_counts}, {clamp.travel_counts} counts of travel."
        )

    def _confirm_unmeasured(self) -> bool:
        motion, tell = self._profile.motion, self._engineer.tell
        tell("These were not measured, and come from the starting profile:")
        for wheel in self._profile.wheels:
            tell(f"  {wheel.name} is {wheel.x_m:g} m ahead and {wheel.y_m:g} m left of the centre")
        tell(f"  the steering may turn {motion.steering_stop_deg:g} degrees to either side")
        tell(f"  the steering may turn at {motion.steering_rate_degps:g} degrees a second")
        tell(f"  the wheels may roll at {motion.top_wheel_speed_mps:g} m/s")
        tell(f"  an arm may close in {motion.clamp_travel_s:g} s")
        if body := self._profile.body:
            tell(f"  the body is {body.length_m:g} m long and {body.width_m:g} m wide")
        if arms := self._profile.arms:
            tell(f"  the arms reach a tyre {arms.reach_m:g} m ahead of the centre or behind it")
        if scanner := self._profile.scanner:
            tell(
                f"  a scanner is {scanner.ahead_m:g} m ahead and {scanner.left_m:g} m left of the "
                f"centre, turned {scanner.turn_deg:g} degrees to the left, and "
                + ("upside down" if scanner.upside_down else "upright")
            )
        return self._engineer.confirm("Have you checked them on this robot?")

    def _jog(self, node: int, task: str) -> Jog:
        jog = Jog(self._link, self._profile, node, self._speed_share)
        with jog.enabled(), self._engineer.keys(f"{self._labels[node]}: {task}.") as keys:
            jog.follow(keys)
        return jog

    def _read(self, node: int, entry: cia.Entry) -> int:
        return transfer(self._link, {node: self._labels[node]}, [Transfer(entry)])[node][entry]
