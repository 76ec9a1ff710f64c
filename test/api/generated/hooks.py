"""For schemathesis: keep generated requests at home, and lead them past the first refusal."""

import collections
import gzip
import json
import os
import random
from pathlib import Path

import httpx
import schemathesis
import urllib3

SETUP = json.loads(os.environ["GENERATED_SETUP"])
_ADDRESS_FIELDS = ("host", "port", "addonport", "cameraport", "portfrom", "portto")
_TAKE_AN_ADDRESS = ("/api/connection/connect", "/api/unity/runtime-catalog", "/api/unity/discover")
_REAL_SHARE = 0.8
_MODEL = Path(__file__).parents[3] / "config/policies/maze.onnx"
_ODD_VALUES = (None, True, -1, 2**70, 1e308, "", "x", [], {}, [[]])

_random = random.Random(SETUP["seed"])
_http = httpx.Client(trust_env=False, timeout=120)
_prepared = [None]


def _folded(key):
    return str(key).replace("_", "").replace("-", "").lower()


def _pin_addresses(case):
    """Whatever was generated, a request names one of the test's own servers, by number."""
    case.query = dict(case.query or {})
    for fields in (case.query, case.body):
        if isinstance(fields, dict):
            for key in [key for key in fields if _folded(key) in _ADDRESS_FIELDS]:
                del fields[key]
    if case.operation.path in _TAKE_AN_ADDRESS:
        session = _random.choice(SETUP["sessions"])
        case.query |= session["address"]
        case.query |= dict.fromkeys(("portFrom", "portTo"), session["address"]["port"])
        if isinstance(case.body, str | bytes):  # sent as it is, it could spell a host
            case.body = {}


def _prepare(operation):
    """Before each route's turn: a scene, open sessions, and no emergency stop."""
    if operation.label != _prepared[0]:
        _prepared[0] = operation.label
        runtime, operator = SETUP["runtime"], SETUP["operator"]
        _http.post(f"{runtime}/emergency-stop/clear").raise_for_status()
        _http.post(f"{runtime}/reset", json=SETUP["scene"]).raise_for_status()
        if operation.path.endswith("/getPos") or "/fleet/" in operation.path:
            name = "parking-valet" if "/fleet/" in operation.path else "parking-single"
            parking = {"filePath": name, "clientId": "own"}
            _http.post(f"{operator}/api/scenarios/load", json=parking).raise_for_status()
        for session in SETUP["sessions"]:
            # A generated client may have taken the robot, which is then refused to this one.
            fields = session["who"] | session["address"]
            _http.post(f"{operator}/api/connection/connect", json=fields)


def _damaged_snapshot():
    """A real one with one value replaced."""
    inner = document = json.loads(
        gzip.decompress(_http.get(f"{SETUP['runtime']}/snapshot").content)
    )
    for _ in range(_random.randint(1, 12)):
        if inner and isinstance(inner, dict | list):
            holder = inner
            key = _random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            inner = holder[key]
    holder[key] = _random.choice(_ODD_VALUES)
    return gzip.compress(json.dumps(document).encode())


def _with_a_real_model(case):
    """And some of the generated fields."""
    fields = {"name": f"m{_random.getrandbits(32)}", "version": "1"}
    for key, value in case.body.items():
        if _random.random() < 0.3:
            fields[key] = str(value).encode(errors="replace")
    fields["file"] = "m.onnx", _MODEL.read_bytes()
    case.body, content_type = urllib3.encode_multipart_formdata(fields)
    case.headers = {"Content-Type": content_type}


@schemathesis.hook
def before_call(_context, case, _arguments):
    _prepare(case.operation)
    if isinstance(case.body, dict):
        case.body = dict(case.body)
    _pin_addresses(case)
    who = _random.choice(SETUP["sessions"])["who"]
    real = collections.ChainMap(
        {key: [value] for key, value in who.items()},
        SETUP["known"].get(case.operation.path, {}),
        SETUP["known"]["*"],
    )
    if case.operation.path.startswith("/api/"):
        case.query = who | case.query
    for fields in (case.query, case.body, case.path_parameters):
        if isinstance(fields, dict):
            for key in fields:
                if key in real and _random.random() < _REAL_SHARE:
                    fields[key] = _random.choice(real[key])
    if case.method.upper() == "POST" and _random.random() < _REAL_SHARE:
        if case.operation.path == "/restore":
            case.body, case.media_type = _damaged_snapshot(), "application/octet-stream"
        elif case.operation.path == "/api/models/upload" and isinstance(case.body, dict):
            _with_a_real_model(case)


@schemathesis.hook
def after_call(_context, case, response):
    with Path(SETUP["tally"]).open("a") as tally:
        print(response.status_code, case.operation.label, file=tally)
