"""Drive the corridor over HTTP by the line sensors, and save what the camera sees.

python examples/drive_corridor.py [--url http://127.0.0.1:8000] [--frames frames]
"""

import argparse
import sys
from pathlib import Path

import requests
from PIL import Image

from uavsim.client import SimClient, as_dict, decode_frame

SCENE = {
    "seed": 42,
    "selectedTrackId": "track.cardboard_corridor.v1",
    "selectedVehicleId": "vehicle.ks0223.v1",
    "trackParams": [{"key": "obstacle_density", "value": "0.3"}],
    "vehicleParams": [
        {"key": "camera.width", "value": "320"},
        {"key": "camera.height", "value": "240"},
    ],
}


def follow_line(telemetry: dict[str, str]) -> dict[str, float]:
    left, _, middle, _, right = (
        float(telemetry[f"sensor.line_tracker.s{n}_norm"]) for n in range(1, 6)
    )
    return {"throttle": 0.15 + 0.35 * middle, "steer": right - left}


def drive(client: SimClient, frames: Path) -> None:
    result = client.reset(SCENE)
    frames.mkdir(parents=True, exist_ok=True)
    for step in range(1000):
        Image.fromarray(decode_frame(result["frame"])).save(frames / f"{step:04d}.png")
        if result["done"]:
            collisions = as_dict(result["info"])["collision.count"]
            print(f"done after {step} steps and {collisions} collisions; frames are in {frames}")
            return
        result = client.step(follow_line(as_dict(result["state"]["telemetry"])))
    sys.exit("the robot did not reach the end")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--frames", type=Path, default=Path("frames"))
    arguments = parser.parse_args()
    try:
        drive(SimClient(arguments.url), arguments.frames)
    except requests.ConnectionError:
        sys.exit(f"nothing answers at {arguments.url}; start uavsim with `make run`")
