"""Three-vectors for kernels, as tuples, which live in registers."""

from uavsim.geometry.pose import Vector, euler_axes, wrap_angle
from uavsim.sim.kernels.jit import device

Axes = tuple[Vector, Vector, Vector]

axes_of = device(euler_axes)
wrap = device(wrap_angle)


@device
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@device
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@device
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@device
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@device
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@device
def to_parent(axes: Axes, local: Vector) -> Vector:
    return add(add(scale(axes[0], local[0]), scale(axes[1], local[1])), scale(axes[2], local[2]))


@device
def to_local(axes: Axes, parent: Vector) -> Vector:
    return dot(axes[0], parent), dot(axes[1], parent), dot(axes[2], parent)


@device
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@device
def approach(value: float, target: float, most: float) -> float:
    """`value` moved towards `target` by at most `most`. It arrives exactly."""
    return clamp(target, value - most, value + most)
