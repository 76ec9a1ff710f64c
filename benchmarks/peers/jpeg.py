"""JPEG encoding alone, of the frames that the server encodes."""

import base64

import simplejpeg

from benchmarks.errors import BenchmarkError
from benchmarks.worker import Lap
from benchmarks.workloads.http import HIGH, episode, reset_body
from uavsim.client import SimClient, decode_frame
from uavsim.sim.camera import PROFILES
from uavsim.sim.records import Array

_EVERY = 20  # a step in so many gives a frame


def _encode(pixels: Array) -> bytes:
    return simplejpeg.encode_jpeg(pixels, PROFILES["high"][2], colorsubsampling="420")


def frames_from(url: str) -> list[Array]:
    """Frames along one episode, before compression."""
    with SimClient(url, token="") as client:
        sent = client.reset(reset_body(0, HIGH))["frame"]
        frames = [
            decode_frame(client.reset(reset_body(0, HIGH | {"camera.format": "RGB24"}))["frame"])
        ]
        for number, command in enumerate(episode(0), 1):
            frame = client.step(command)["frame"]
            if number % _EVERY == 0:
                frames.append(decode_frame(frame))
    if _encode(frames[0]) != base64.b64decode(sent["dataBase64"]):
        raise BenchmarkError("the server encodes with other settings; match them in peers/jpeg.py")
    return frames


def encoding(frames: list[Array]) -> Lap:
    def lap() -> int:
        for frame in frames:
            _encode(frame)
        return len(frames)

    return lap
