"""The built-in vehicles, in catalog order."""

from uavsim.sim.vehicles.ks0223 import KS0223

BUILT_IN_VEHICLES = (KS0223,)
