"""The settings of a car with Ackermann steering. Those that are not given follow its size."""

import copy
import functools
import math
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field, create_model, model_validator

from uavsim.params import Params, bounded

_LEAST_WHEELBASE = 0.3  # of the length
_DENSITIES_KGPM3 = (5.0, 8000.0)  # of the body's box: from less than foam to solid steel
_GYRATIONS = (0.1, 1.0)  # the radius of gyration, as a share of the way to the body's corners
_MOST_DRAG = 8.0  # the coefficient, far above a parachute's


class Build(NamedTuple):
    """The figures of a car that depend on its size."""

    length_m: float
    width_m: float
    height_m: float
    front_m: float
    rear_m: float
    mass_height_m: float
    mass_kg: float
    yaw_inertia_kgm2: float
    drag_area_m2: float
    power_kw: float
    steer_rate_degps: float


def _sized(key: str, least: float, most: float, meaning: str, follows: str) -> Any:
    return bounded(None, key, least, most, f"{meaning} By default {{:g}}, {follows}.")


class CarParams(Params):
    """`car_params` gives it a kind of car's defaults."""

    usual: ClassVar[Build]

    length_m: float | None = _sized(
        "body.length_m", 0.05, 30, "Of the box that collides.", "or what the axles need"
    )
    width_m: float | None = _sized("body.width_m", 0.01, 10, "Of that box.", "scaled by length")
    height_m: float | None = _sized("body.height_m", 0.01, 10, "Of that box.", "scaled by length")
    top_speed_mps: float = bounded(40.0, "drive.max_speed_mps", 0.01, 100, "Governed.")
    top_reverse_mps: float = bounded(5.0, "drive.max_reverse_mps", 0, 20, "Governed.")
    accel_mps2: float = bounded(3.5, "drive.accel_mps2", 0.2, 1e4, "Full throttle at low speed.")
    brake_mps2: float = bounded(8.0, "drive.brake_mps2", 0.01, 1e4, "Full brake, if tyres allow.")
    power_kw: float | None = _sized(
        "drive.power_kw", 1e-5, 2000, "At the wheels.", "scaled by volume"
    )
    all_wheels: bool = Field(
        False, alias="drive.all_wheels", description="Otherwise the front wheels drive."
    )
    lock_deg: float = bounded(35.0, "steering.max_angle_deg", 1, 65, "Of the front wheels.")
    steer_rate_degps: float | None = _sized(
        "steering.rate_degps", 1, 1e4, "Of the front wheels.", "scaled by 1 ÷ √length"
    )
    mass_kg: float | None = _sized(
        "chassis.mass_kg", 1e-3, 5e4, "With its load.", "scaled by volume"
    )
    yaw_inertia_kgm2: float | None = _sized(
        "chassis.yaw_inertia_kgm2", 1e-8, 5e5, "About the centre of mass.", "scaled by mass × size²"
    )
    front_m: float | None = _sized(
        "chassis.front_axle_m", 0.005, 15, "From the centre of mass.", "scaled by length"
    )
    rear_m: float | None = _sized(
        "chassis.rear_axle_m", 0.005, 15, "From the centre of mass.", "scaled by length"
    )
    mass_height_m: float | None = _sized(
        "chassis.mass_height_m", 0, 5, "Shifts load between the axles.", "scaled by height"
    )
    drag_area_m2: float | None = _sized(
        "chassis.drag_area_m2", 0, 20, "Drag coefficient × area.", "scaled by width × height"
    )
    friction: float = bounded(1.0, "tyre.friction", 0.05, 3, "About 0.6 when wet and 0.1 on ice.")
    front_stiffness: float = bounded(
        16.0, "tyre.front_stiffness_per_rad", 1, 100, "Side force ÷ load, for each radian of slip."
    )
    rear_stiffness: float = bounded(
        22.0, "tyre.rear_stiffness_per_rad", 1, 100, "Above the front's, the car understeers."
    )

    @functools.cached_property
    def build(self) -> Build:
        """The figures that are given, and the usual ones at this size for the others."""
        usual = self.usual

        def figure(name: str, factor: float) -> float:
            given: float | None = getattr(self, name)
            return getattr(usual, name) * factor if given is None else given

        length_m = self.length_m or self._length_for_axles_m()
        scale = length_m / usual.length_m
        width_m, height_m = figure("width_m", scale), figure("height_m", scale)
        axle_scale = scale if self.length_m else 1.0  # or else the length came from the axles
        area = width_m / usual.width_m * height_m / usual.height_m
        mass_kg = figure("mass_kg", scale * area)
        span = math.hypot(length_m, width_m) / math.hypot(usual.length_m, usual.width_m)
        return Build(
            length_m,
            width_m,
            height_m,
            figure("front_m", axle_scale),
            figure("rear_m", axle_scale),
            figure("mass_height_m", height_m / usual.height_m),
            mass_kg,
            figure("yaw_inertia_kgm2", mass_kg / usual.mass_kg * span**2),
            figure("drag_area_m2", area),
            figure("power_kw", scale * area),
            figure("steer_rate_degps", scale**-0.5),  # as a pendulum of its length swings
        )

    def _length_for_axles_m(self) -> float:
        """The usual one while they fit it, so that moving the centre of mass keeps the body."""
        usual = self.usual
        front_m, rear_m = self.front_m or usual.front_m, self.rear_m or usual.rear_m
        if 2 * max(front_m, rear_m) <= usual.length_m <= (front_m + rear_m) / _LEAST_WHEELBASE:
            return usual.length_m
        return usual.length_m * max(front_m / usual.front_m, rear_m / usual.rear_m)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        car = self.build
        box, frontal_m2 = ("length_m", "width_m", "height_m"), car.width_m * car.height_m
        shortest_m = _LEAST_WHEELBASE * car.length_m
        corner_m = math.hypot(car.length_m, car.width_m) / 2
        masses_kg = [density * car.length_m * frontal_m2 for density in _DENSITIES_KGPM3]
        inertias_kgm2 = [car.mass_kg * (share * corner_m) ** 2 for share in _GYRATIONS]
        for name, (least, most), others in (
            ("front_m", (0.0, car.length_m / 2), ("length_m",)),
            (
                "rear_m",
                (max(shortest_m - car.front_m, 0), car.length_m / 2),
                ("length_m", "front_m"),
            ),
            ("mass_height_m", (0.0, car.height_m), ("height_m",)),
            ("mass_kg", masses_kg, box),
            ("yaw_inertia_kgm2", inertias_kgm2, ("mass_kg", "length_m", "width_m")),
            ("drag_area_m2", (0.0, _MOST_DRAG * frontal_m2), box[1:]),
        ):
            if not least <= getattr(car, name) <= most:
                raise ValueError(
                    f"{self._named(name)} contradicts {', '.join(map(self._named, others))}: "
                    f"it should be from {least:.3g} to {most:.3g}"
                )
        return self

    def _named(self, name: str) -> str:
        return f"{type(self).model_fields[name].alias} = {getattr(self.build, name):.4g}"


def car_params(name: str, usual: Build, **defaults: float) -> type[CarParams]:
    """The settings of one kind of car. `defaults` are for the fields that no size changes."""
    fields: dict[str, Any] = {}
    for key, declared in CarParams.model_fields.items():
        field = copy.copy(declared)
        field.default = defaults.get(key, declared.default)
        if key in usual._fields:
            field.description = str(declared.description).format(getattr(usual, key))
        fields[key] = (declared.annotation, field)
    group = create_model(name, __base__=CarParams, **fields)
    group.usual = usual
    return group
