from uavsim.sim.descriptors import MOTIONS, Setup, VehicleModel

__all__ = ["MOTIONS", "Setup", "VehicleModel"]
