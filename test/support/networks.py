"""Scenes on the shipped road network, whose main street runs east along y = 0."""

from support.participants import behavior_of
from support.services import started
from uavsim.paths import config_dir

TOWN = config_dir() / "networks" / "town.net.xml"
ROUTES = config_dir() / "networks" / "town.rou.xml"


def in_town(folder, text="", world="", seed=1, **settings):
    """A runtime. `world` holds more keys of that section."""
    return started(folder, f"world: {{network: {TOWN}, {world}}}\n{text}", seed, **settings)


def with_routes(folder, xml, text="", **more):
    (folder / "own.rou.xml").write_text(f"<routes>{xml}</routes>")
    return in_town(folder, f"traffic: {{routes: own.rou.xml}}\n{text}", **more)


def rows(runtime):
    return {row["node_id"]: row for row in behavior_of(runtime.scene).score.rows()}


def body_named(runtime, name):
    trip = behavior_of(runtime.scene).traffic.on_road[name]
    return runtime.scene.simulation.state.bodies[trip.body]
