"""Compiles the kernels of imported models, so that no test with a deadline waits for them."""

import numpy as np

from support.models import ROUND, block, drive, model_of, scene_with

if __name__ == "__main__":
    settings = {"lidar.enabled": "true", "ultrasonic.enabled": "true"}
    scene = scene_with(model_of(block((1, 0, 0), (2, 1, 1))), body=ROUND, vehicle_params=settings)
    drive(scene.simulation, 1, east=1.0)
    scene.observer.perception.scan(0)
    scene.observer.perception.pictures([0])
    scene.simulation.sensors.ranges_m(np.array([0]))
