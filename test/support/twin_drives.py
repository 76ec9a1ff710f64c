"""Drives to record. As a program it records one in real time, and prints each frame's number."""

import itertools
import sys
import time

from uavsim.twin.messages import DriveData, InitConfig, View
from uavsim.twin.motion import Car
from uavsim.twin.scenes import resolve
from uavsim.twin_service.recorder import Recorder

SYNC_MS = 1737388800000


def init_of(record_id, sync_ms=SYNC_MS, task="紧急制动测试", gps=True, **recording):
    return InitConfig(
        session={"taskId": "task_1", "taskName": task, "syncTimestamp": sync_ms},
        driver={"driverId": "D1", "name": "张三", "level": "初级学员"},
        vehicle={"plateNo": "沪A·12345", "color": "#C8372D"},
        scene={"sceneName": "城市道路", "hasGpsMapping": gps},
        recording={"enabled": True, "recordId": record_id, "videoResolution": "320x180"}
        | recording,
    )


def drive_of(init, offsets_ms, steer=155.0):
    """Pairs of DriveData and FrameRecord at 36 km/h. Every third has the optional parts."""
    scene = resolve(init)
    car, last_ms = Car(init.vehicle_params, scene.spawn, scene.anchor), None
    for seq, offset_ms in enumerate(offsets_ms):
        extras = {"engine": {"rpm": 2800}, "imu": {"ax": 0.0}, "wheelRpm": {"fl": 298.4}}
        drive = DriveData(
            ts=SYNC_MS + offset_ms,
            seq=seq,
            speed=36,
            steer=steer,
            gear=3,
            **(extras if seq % 3 == 0 else {}),
        )
        step_s = 0.0 if last_ms is None else (offset_ms - last_ms) / 1000
        last_ms = offset_ms
        yield drive, car.advance(drive, step_s if 0 < step_s < 1 else 0.0, seq / 50)


def record(init, offsets_ms, video=False):
    recorder = Recorder(init, resolve(init) if video else None)
    pairs = list(drive_of(init, offsets_ms))
    for pair in pairs:
        recorder.write(*pair, View())
    recorder.close()
    assert recorder.error is None
    return pairs


if __name__ == "__main__":
    config = init_of(sys.argv[1], videoFrameRate=10)
    live, started_s = Recorder(config, resolve(config)), time.monotonic()
    for data, frame in drive_of(config, itertools.count(0, 20)):
        time.sleep(max(0.0, started_s + data.seq / 50 - time.monotonic()))
        live.write(data, frame, View())
        print(data.seq, flush=True)
