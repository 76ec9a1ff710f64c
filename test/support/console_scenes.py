"""Scenes of a test's own, for a server that is already running."""

import json


def load_own(api, home, scenario):
    """It is left paused, and its file is gone again."""
    file = home / "scenarios" / "under-test.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(scenario))
    reply = api.post("/scenarios/load", json={"filePath": file.name})
    file.unlink()
    assert reply.is_success, reply.text
