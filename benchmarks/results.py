"""A line of the table, and how its figures are put into words."""

from typing import NamedTuple


class Result(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None  # None where there is no target, or no measurement

    def cells(self) -> tuple[str, ...]:
        return (*self[:-1], {True: "yes", False: "**no**", None: ""}[self.met])


def _rate(per_s: float) -> str:
    return f"{per_s:,.0f}/s"


def multiple(
    work: str, ours_per_s: float, peer: str, peer_per_s: float, least: float | None = None
) -> Result:
    ratio = ours_per_s / peer_per_s
    result = Result(work, _rate(ours_per_s), f"{peer}: {_rate(peer_per_s)}", f"{ratio:.2f}×")
    return result if least is None else result._replace(target=f"≥ {least:g}×", met=ratio >= least)


def share(
    work: str, ours_per_s: float, peer: str, peer_per_s: float, least: float | None = None
) -> Result:
    result = multiple(work, ours_per_s, peer, peer_per_s, least)
    target = "" if least is None else f"≥ {least:.0%}"
    return result._replace(ratio=f"{ours_per_s / peer_per_s:.1%}", target=target)


def at_most(work: str, ours: float, most: float, unit: str, decimals: int = 0) -> Result:
    figure = f"{ours:,.{decimals}f} {unit}"
    return Result(work, figure, target=f"≤ {most:,g} {unit}", met=ours <= most)


def skipped(work: str) -> Result:
    return Result(work, "skipped: no ROS 2")
