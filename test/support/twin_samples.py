"""The twin protocol's sample messages, and a controller on a plain socket."""

import json
import socket

T0 = 1737388800000

INIT = {
    "msgType": "init",
    "timestamp": T0,
    "session": {
        "sessionId": "sess_20250120_143000_001",
        "taskId": "task_brake_001",
        "taskName": "紧急制动测试",
        "createTime": "2025-01-20 14:30:00",
        "syncTimestamp": T0,
    },
    "driver": {
        "driverId": "D20250001",
        "name": "张三",
        "department": "培训一部",
        "level": "初级学员",
        "avatar": "",
    },
    "vehicle": {
        "vehicleId": "V003",
        "model": "改装教学车A型",
        "plateNo": "沪A·12345",
        "color": "#FFFFFF",
        "colorName": "珍珠白",
    },
    "scene": {
        "sceneId": "scene_03",
        "sceneName": "城市道路",
        "sceneFile": "CityRoad",
        "weather": "sunny",
        "spawnPoint": "SpawnPoint_A",
        "hasGpsMapping": True,
    },
    "recording": {
        "enabled": True,
        "recordId": "rec_20250120_143000_001",
        "frameRate": 50,
        "videoFrameRate": 30,
        "videoResolution": "1280x720",
    },
    "vehicleParams": {"wheelRadius": 0.32, "steeringRatio": 15.5, "wheelbase": 2.68},
}
COMMAND = {
    "msgType": "command",
    "timestamp": T0,
    "seqId": 1,
    "action": "start",
    "mode": {"type": "realtime", "playbackId": None},
    "playback": {"action": "play", "seekFrame": 0, "seekTime": 0.0, "playSpeed": 1.0},
    "camera": {"viewMode": "chase", "fov": 60},
    "ui": {
        "showDashboard": True,
        "showTelemetry": True,
        "showTrajectory": False,
        "showMinimap": True,
    },
}
DRIVE = {
    "msgType": "drive",
    "ts": 1737388800123,
    "seq": 50001,
    "speed": 45.6,
    "steer": 12.5,
    "wheelRpm": {"fl": 650.0, "fr": 652.0, "rl": 648.0, "rr": 649.0},
    "throttle": 0.35,
    "brake": 0.0,
    "handbrake": 0.0,
    "gear": 3,
    "engine": {"rpm": 2800, "torque": 180.5},
    "imu": {"ax": 0.15, "ay": -0.02, "az": 0.05, "gx": 0.01, "gy": 0.005, "gz": 0.12},
    "lights": {"head": 1, "turn": 0, "brake": False, "reverse": False, "fog": False},
    "misc": {"horn": False, "wiper": 0, "seatbelt": True},
}
FRAME = {
    "msgType": "frame",
    "ts": 1737388800123,
    "seq": 50001,
    "elapsed": 100.02,
    "pos": {"x": 1250.35, "y": 0.42, "z": 3560.78},
    "rot": {"x": 0.0, "y": 0.383, "z": 0.0, "w": 0.924},
    "euler": {"pitch": 0.5, "yaw": 45.2, "roll": -0.1},
    "vel": {"x": 32.1, "y": 0.0, "z": 31.8, "speed": 45.2},
    "wheels": {
        "steerAngle": 12.5,
        "fl": {"rot": 1250.6, "susp": 0.05},
        "fr": {"rot": 1252.1, "susp": 0.04},
        "rl": {"rot": 1248.3, "susp": 0.03},
        "rr": {"rot": 1249.0, "susp": 0.03},
    },
    "visual": {
        "gear": 3,
        "steerWheel": 45.0,
        "speedometer": 45.6,
        "tachometer": 2800,
        "lights": {"head": 1, "turn": 0, "brake": False, "reverse": False},
    },
    "gps": {"valid": True, "lat": 31.230416, "lng": 121.473701, "alt": 4.5, "heading": 45.2},
}
STATUS = {
    "msgType": "status",
    "ts": T0,
    "state": "running",
    "scene": {"loaded": True, "sceneId": "scene_03", "spawnPointFound": True},
    "recording": {
        "isRecording": True,
        "recordId": "rec_20250120_143000_001",
        "frameCount": 15000,
        "duration": 300.0,
    },
    "performance": {"fps": 58, "renderTime": 12.5, "physicsTime": 2.3, "encodeTime": 8.2},
    "connection": {
        "lastDriveDataSeq": 50001,
        "lastDriveDataTime": 1737388800123,
        "dataLossCount": 0,
    },
    "error": {"code": 0, "message": ""},
}
UNRECORDED = INIT | {"recording": {"enabled": False}}


def drive(index, **fields):
    """Frame `index` of a 50 Hz drive round a circle of 15.199 m."""
    circle = {"msgType": "drive", "ts": T0 + 20 * index, "seq": index, "speed": 36, "steer": 155}
    return circle | {"gear": 2} | fields


def command(action=None, **fields):
    return {"msgType": "command", "action": action, **fields}


class Controller:
    def __init__(self, port, udp=False, source="127.0.0.1"):
        self.socket = socket.socket(type=socket.SOCK_DGRAM if udp else socket.SOCK_STREAM)
        self.socket.settimeout(30)
        self.socket.bind((source, 0))
        self.socket.connect(("127.0.0.1", port))
        self._lines = None if udp else self.socket.makefile("rb")
        self.frames = []

    def __enter__(self):
        return self

    def __exit__(self, *_exception):
        if self._lines:
            self._lines.close()
        self.socket.close()

    def send(self, *messages):
        for message in messages:
            is_raw = isinstance(message, bytes)
            self.socket.sendall(
                message if is_raw else json.dumps(message, ensure_ascii=False).encode()
            )

    def until(self, wanted):
        statuses = []
        while len(statuses) < 20:  # one comes every second
            reply = json.loads(self._lines.readline() if self._lines else self.socket.recv(65536))
            (self.frames if reply["msgType"] == "frame" else statuses).append(reply)
            if wanted(reply):
                return reply
        raise AssertionError(f"the reply never came; the last was {statuses[-1]}")

    def state(self, name):
        return self.until(lambda reply: reply.get("state") == name)

    def fault(self, code):
        return self.until(lambda reply: reply.get("error", {}).get("code") == code)

    def frame(self, seq):
        return self.until(lambda reply: reply.get("seq") == seq)
