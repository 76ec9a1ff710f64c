"""The built-in vehicles, in catalog order."""

from uavsim.sim.vehicles.arcade import ARCADE_CARS, PROMETEO
from uavsim.sim.vehicles.f1tenth import F1TENTH
from uavsim.sim.vehicles.ks0223 import KS0223
from uavsim.sim.vehicles.parking_robot import COMPACT_PARKING_ROBOT, PARKING_ROBOT
from uavsim.sim.vehicles.passive_car import PASSIVE_CAR
from uavsim.sim.vehicles.pedestrian import PEDESTRIAN
from uavsim.sim.vehicles.quadrotor import QUADROTOR
from uavsim.sim.vehicles.road_user import ROAD_USER
from uavsim.sim.vehicles.sedan import SEDAN
from uavsim.sim.vehicles.simple_drone import SIMPLE_DRONE
from uavsim.sim.vehicles.twin import TWIN
from uavsim.sim.vehicles.urdf.vehicle import URDF_ROBOT

BUILT_IN_VEHICLES = (
    KS0223,
    PROMETEO,
    *ARCADE_CARS,
    SIMPLE_DRONE,
    SEDAN,
    QUADROTOR,
    PARKING_ROBOT,
    COMPACT_PARKING_ROBOT,
    PASSIVE_CAR,
    TWIN,
    PEDESTRIAN,
    F1TENTH,
    URDF_ROBOT,
    ROAD_USER,
)
