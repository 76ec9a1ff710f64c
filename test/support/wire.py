import hashlib
import json
import random

SPEC_RESET = {
    "seed": 42,
    "timeScale": 1.0,
    "selectedTrackId": "track.cardboard_corridor.v1",
    "selectedVehicleId": "vehicle.ks0223.v1",
    "trackParams": [{"key": "obstacle_density", "value": "0.3"}],
    "vehicleParams": [],
    "flags": [{"key": "agents.isolated", "value": "false"}],
    "agents": [{"agentId": "ego", "vehicleId": "vehicle.ks0223.v1", "isPrimary": True}],
}


def pairs(settings):
    return [{"key": key, "value": str(value)} for key, value in settings.items()]


def episode_digest(client, seed, steps=60):
    """A hash of every state, reward and pixel of a heavily randomised two-robot episode."""
    rng, digest = random.Random(seed), hashlib.sha256()
    result = client.reset(
        {
            "seed": seed,
            "timeScale": 3,
            "selectedTrackId": "track.cardboard_maze.v1",
            "trackParams": pairs({"maze.seed": "auto", "spawn.jitter_m": 0.03}),
            "flags": pairs({"randomisation.level": "heavy"}),
            "agents": [{"agentId": "a"}, {"agentId": "b"}],
        }
    )
    for _ in range(steps):
        seen = [
            [agent["state"], agent["reward"], agent["frame"]["dataBase64"]]
            for agent in result["agents"]
        ]
        digest.update(json.dumps([seen, result["info"]]).encode())
        result = client.step(
            {
                "throttle": rng.random(),
                "steer": rng.uniform(-1, 1),
                "targetAgentId": rng.choice("ab"),
            }
        )
    return digest.hexdigest()
