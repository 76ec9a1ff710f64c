"""Draw every track and vehicle, and write docs/reference/gallery.md: `make docs`."""

from pathlib import Path

import numpy as np
from PIL import Image

from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.sim.catalog import Catalog
from uavsim.sim.config import AgentConfig, SceneConfig
from uavsim.sim.mirror import Lamps, Mirror
from uavsim.twin.messages import InitConfig
from uavsim.twin.scenes import AGENT_ID, resolve

DOCS = Path(__file__).parents[1] / "docs"
INTRO = "The built-in tracks and vehicles, as the simulator's camera draws them.\n"
SIZE = (640, 360)
CITY, SEDAN = "track.city_polygon.v1", "vehicle.sedan.v1"
CAR, ROBOT = "vehicle.arcade.red.v1", "vehicle.ks0223.v1"


def view(config, seconds=0.0, mount=None, **settings):
    """The primary agent's picture after driving for a while, drawn twice as large and halved."""
    size = {"camera.width": 2 * SIZE[0], "camera.height": 2 * SIZE[1]}
    overrides = {"controller.profile": "waypoint_follower", **size, **settings}
    runtime = Runtime(overrides={key: str(value) for key, value in overrides.items()})
    runtime.reset(config)
    scene = runtime.scene
    finish(scene.advance(round(seconds * 100)))
    if mount:
        scene.simulation.cameras.mounts[scene.primary] = mount(scene)
    rgb = scene.observer.perception.pictures([scene.primary])[scene.primary]
    return Image.fromarray(rgb).resize(SIZE, Image.Resampling.BOX)


def from_above(scene):
    """A mount that looks north over the whole road network."""
    lines_m = scene.simulation.specs[0].layout.centre_lines_m.reshape(-1, 2)
    middle_m, span_m = (
        (lines_m.min(0) + lines_m.max(0)) / 2,
        1.1 * np.ptp(lines_m, axis=0).max() + 0.7,
    )
    pose = scene.simulation.states([scene.primary])[0].pose
    ahead_m, left_m, _ = pose.to_body(
        (middle_m[0] - pose.x_m, middle_m[1] - 0.75 * span_m - pose.y_m, 0)
    )
    return ahead_m, left_m, 1.05 * span_m, np.pi / 2 - pose.yaw_rad, 0.98, 0, 0.9, False


def network_views():
    """The shipped road network: its signal from the pavement, and its roundabout from above."""
    config = load_scenario("road-network", 3).config
    place = {"spawn.position": "-34,-7.5", "spawn.yaw_deg": "90"}
    config = config._replace(agents=(AgentConfig("camera", ROBOT, track_params=place),))
    mounts = (0, 0, 3.0, 0.2, 0.05, 0, 0.8, False), (385, -25, 42, 0.62, 0.68, 0, 0.8, False)
    still = {"controller.profile": "none"}
    return [view(config, 56.0, lambda scene, mount=mount: mount, **still) for mount in mounts]


def junction_views():
    """Busy traffic at the signal, from the verge and from over the middle."""
    config = load_scenario("intersection-signal", 3).config
    config = config._replace(
        agents=(AgentConfig("camera", ROBOT, track_params={"spawn.position": "5.5,-38"}),)
    )
    settings = {"controller.profile": "none", "traffic.rate_vph": 2400}
    return [
        view(config, 48.0, lambda scene: (8, 0.5, 3.0, 0.22, 0.08, 0, 0.8, False), **settings),
        view(config, 48.0, lambda scene: (0, 5.5, 36, 0, 0.8, 0, 0.9, False), **settings),
    ]


def track_views(track_id):
    config = SceneConfig(seed=3, track_id=track_id, vehicle_id=SEDAN if track_id == CITY else CAR)
    if "cardboard" in track_id:
        config = config._replace(vehicle_id=ROBOT, track_params={"obstacle_density": "0.4"})
    if "race" in track_id:
        config = config._replace(vehicle_id="vehicle.f1tenth.v1")
    if "garage" in track_id:
        fleet = load_scenario("parking-fleet").config
        idle = {"controller.profile": "none"}
        return [
            view(fleet, 5.0, **idle, **{"camera.mode": "chase"}),
            view(fleet, 30.0, from_above, **idle),
        ]
    if "intersection" in track_id:
        return junction_views()
    if "gate_course" in track_id:
        config = load_scenario("learn-gates", 3).config
        return [view(config, 1.0, **{"camera.mode": "chase"}), view(config, 0.0, from_above)]
    if "custom" in track_id:
        config = load_scenario("own-walls").config
    return [view(config, 2.0), view(config, 2.0, from_above)]


def vehicle_view(vehicle_id):
    config = SceneConfig(seed=3, track_id=CITY, vehicle_id=vehicle_id)
    return view(config, 1.5, **{"camera.mode": "spectator", "camera.fov_deg": 38})


def twin_views():
    """Turning by day, wiping in the rain, reversing in fog and braking at night."""
    for weather, colour, mode, fov_deg, lamps in (
        ("sunny", "#FFFFFF", "spectator", 30, Lamps(turn=1)),
        ("rain", "#C02020", "driver", 60, Lamps(head=1, turn=1)),
        ("fog", "#F0C020", "chase", 45, Lamps(head=1, reverse=True, fog=True)),
        ("night", "#2050C0", "chase", 45, Lamps(head=2, turn=2, brake=True)),
    ):
        scene = resolve(InitConfig(scene={"weather": weather}, vehicle={"color": colour}))
        runtime = Runtime()
        runtime.reset(scene.config)
        looks = {"lamps": lamps, "wiper": int(weather == "rain"), "elapsed_s": 0.9}
        runtime.mirror(AGENT_ID, Mirror(scene.spawn, steer_rad=0.4, **looks))
        frame = runtime.look(AGENT_ID, mode, 2 * SIZE[0], 2 * SIZE[1], fov_deg)
        picture = Image.frombytes("RGB", (frame.width, frame.height), frame.data)
        yield picture.resize(SIZE, Image.Resampling.BOX)


def save(name, pictures, columns):
    rows = [
        np.hstack(pictures[first : first + columns]) for first in range(0, len(pictures), columns)
    ]
    Image.fromarray(np.vstack(rows)).save(DOCS / "images" / f"{name}.jpg", quality=85)
    return f"![{name}](../images/{name}.jpg)"


def main():
    catalog = Catalog()
    lines = ["# Gallery\n", "<!-- tools/make_gallery.py writes this page. -->\n", INTRO]
    for track in catalog.tracks.values():
        lines += [
            f"## `{track.id}`\n",
            f"{track.description}\n",
            save(track.id, track_views(track.id), 2) + "\n",
        ]
    city = SceneConfig(seed=3, track_id=CITY, vehicle_id=SEDAN)
    weathers = [
        view(city, 4.0, **{"camera.mode": "chase", "world.weather": kind})
        for kind in ("sunny", "rain", "fog", "night")
    ]
    lines += ["## Weather\n", "Sunny, rain, fog and night.\n", save("weather", weathers, 2) + "\n"]
    lines += ["## Vehicles\n", "| Id | Picture |", "|---|---|"]
    lines += [f"| `{name}` | {save(name, [vehicle_view(name)], 1)} |" for name in catalog.vehicles]
    (DOCS / "reference/gallery.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    save("road-network", network_views(), 2)
    save("twin-looks", list(twin_views()), 2)
    corridor = view(load_scenario("corridor").config, 2.0, **{"camera.mode": "chase"})
    road = view(
        SceneConfig(track_id="track.roadsystem_realistic.v2", vehicle_id=CAR),
        3.0,
        **{"camera.mode": "chase"},
    )
    save("banner", [corridor, weathers[0], road], 3)


if __name__ == "__main__":
    main()
