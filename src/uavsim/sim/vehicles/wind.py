"""A steady wind with gusts, drawn for each aircraft from its own stream."""

import math

from uavsim.geometry.pose import Vector
from uavsim.params import Params, bounded
from uavsim.sim.kernels.jit import device
from uavsim.sim.kernels.noise import normal
from uavsim.sim.records import TICK_S, Record

WIND_STATE = "wind_east_mps wind_north_mps wind_up_mps"  # with the integer `wind_tick`
WIND_PARAMS = "steady_east_mps steady_north_mps gust_mps gust_memory"

_GUST_PURPOSE = 0x77696E64  # "wind"
_VERTICAL_SHARE = 0.5  # the ground damps gusts that blow up and down


class WindParams(Params):
    wind_mps: float = bounded(0.0, "wind.speed_mps", 0, 50, "The steady part.")
    wind_from_deg: float = bounded(
        0.0, "wind.from_deg", -360, 360, "Where it comes from, clockwise from north (+z)."
    )
    gust_mps: float = bounded(
        0.0, "wind.gust_mps", 0, 20, "Standard deviation east and north; half that up."
    )
    gust_time_s: float = bounded(2.0, "wind.gust_time_s", 0.01, 1000, "How long a gust lasts.")

    def wind_row(self) -> tuple[float, ...]:
        """The values of `WIND_PARAMS`."""
        from_rad = math.radians(self.wind_from_deg)
        return (
            -self.wind_mps * math.sin(from_rad),
            -self.wind_mps * math.cos(from_rad),
            self.gust_mps,
            math.exp(-TICK_S / self.gust_time_s),
        )


@device
def blow(key: int, state: Record, params: Record) -> Vector:
    """The next tick's wind. Gusts are a Gauss-Markov process, at full strength from the start."""
    east_mps, north_mps, up_mps = params.steady_east_mps, params.steady_north_mps, 0.0
    if params.gust_mps > 0.0:
        tick = state.wind_tick
        kept = params.gust_memory if tick > 0 else 0.0
        fresh_mps = params.gust_mps * math.sqrt(1.0 - kept**2)
        east_mps += kept * (state.wind_east_mps - east_mps)
        east_mps += fresh_mps * normal(key, _GUST_PURPOSE, tick, 0)
        north_mps += kept * (state.wind_north_mps - north_mps)
        north_mps += fresh_mps * normal(key, _GUST_PURPOSE, tick, 1)
        up_mps = kept * state.wind_up_mps
        up_mps += _VERTICAL_SHARE * fresh_mps * normal(key, _GUST_PURPOSE, tick, 2)
    state.wind_tick += 1
    state.wind_east_mps, state.wind_north_mps, state.wind_up_mps = east_mps, north_mps, up_mps
    return east_mps, north_mps, up_mps
