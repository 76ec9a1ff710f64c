"""OpenCDA's scenario files, on a grid of 3 by 3 junctions that are 80 m apart.

In CARLA's axes the middle one is at (80, -80), and lanes run 1.6 m to the right of each street.
"""

import contextlib
import math
import subprocess
import textwrap
from pathlib import Path

import pytest
import sumo

from support.participants import behavior_of
from support.services import network_of
from support.traffic import run_for
from uavsim.behavior.config import untree
from uavsim.behavior.sumo.arrivals import departures
from uavsim.errors import InputError
from uavsim.files.confinement import confined_to
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.scenario.runtime.subsystem import resolve
from uavsim.sim.world import road_network

OFFSET_M = (500, 300)  # of Grid.net.xml from the map's own coordinates
EASTBOUND = "spawn_position: [30, -78.4, 0.3, 0, 0, 0]"
CROSSING = """
world:
  town: Grid
  fixed_delta_seconds: 0.05
blueprint: {use_multi_class_bp: true}
vehicle_base:
  behavior: {max_speed: 40}
  controller:
    dt: ${world.fixed_delta_seconds}
  behavior_services: {aim_client: {}}
scenario:
  rsu_list:
    - spawn_position: [20, -20, 5, 0, 0, 0]
      id: -1
      behavior_services:
        aim_server: {control_center_location: {x: 80, y: -80, z: 5}, weight: net.pth}
  single_cav_list:
    - {name: a, spawn_position: [30, -78.4, 0.3, 0, 0, 0], destination: [120, -78.4, 0.3]}
    - {name: b, spawn_position: [81.6, -30, 0.3, 0, -90, 0], destination: [40, -81.6, 0.3]}
    - {name: c, spawn_position: [78.4, -130, 0.3, 0, 90, 0], destination: [78.4, -40, 0.3], id: 1}
"""


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns")
    grid = ["--grid", "--grid.number=3", "--grid.length=80", "--no-turnarounds"]
    for options in (
        [f"--offset.x={OFFSET_M[0]}", f"--offset.y={OFFSET_M[1]}", "-o", "Grid.net.xml"],
        ["--sidewalks.guess", "--opendrive-output", "Paved.xodr"],
    ):
        command = [Path(sumo.SUMO_HOME, "bin", "netgenerate"), *grid, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def load(tmp_path, towns):
    (tmp_path / "Grid.net.xml").write_bytes((towns / "Grid.net.xml").read_bytes())

    def loaded(text, seed=None, **other_files):
        for name, content in {**other_files, "scene": text}.items():
            (tmp_path / f"{name}.yaml").write_text(textwrap.dedent(content).lstrip("\n"))
        return load_scenario(str(tmp_path / "scene.yaml"), seed)

    return loaded


@contextlib.contextmanager
def running(scenario):
    with contextlib.closing(Runtime()) as runtime:
        scenario.start(runtime)
        yield runtime


def section(scenario):
    return scenario.config.sections["behavior"]


def roads_of(scenario):
    return road_network.network_of(scenario.config.track_params[road_network.NETWORK_KEY])


def trips(scenario):
    return list(departures(roads_of(scenario), section(scenario).cavs, 0.0, scenario.config.seed))


def with_cars(*cars):
    listed = ", ".join(f"{{{car}}}" for car in cars)
    return f"world: {{town: Grid}}\nscenario: {{single_cav_list: [{listed}]}}\n"


def said(scenario):
    return "\n".join(scenario.warnings)


def test_cars_start_where_they_are_put_and_cross_on_reservations(load):
    places_m = {  # of the start and the end, east and north
        "cav-2": ((30, 78.4), (120, 78.4)),
        "cav-3": ((81.6, 30), (40, 81.6)),
        "cav-1": ((78.4, 130), (78.4, 40)),
    }
    paths_m, reserved = {}, set()
    with running(load(CROSSING)) as runtime:
        nodes = network_of(runtime).nodes
        for _ in range(200):
            results = run_for(runtime, 0.1)
            for name in places_m.keys() & nodes.keys():
                x_m, y_m, _ = nodes[name].location
                paths_m.setdefault(name, []).append((x_m - OFFSET_M[0], y_m - OFFSET_M[1]))
                if math.dist(paths_m[name][-1], (80, 80)) < 5 and nodes[name].passage:
                    reserved.add(name)
        assert nodes["rsu-1"].location == (520, 320, 5)
    assert (results["vehicles"]["through"], results["collisions"]) == (3, 0)
    assert reserved == places_m.keys()
    for name, (start_m, end_m) in places_m.items():
        assert math.dist(paths_m[name][0], start_m) < 0.2
        assert math.dist(paths_m[name][-1], end_m) < 4.5  # it leaves when its nose arrives


def test_what_has_no_effect_is_named_in_a_line_for_each_section(load):
    lines = [line.partition("scene.yaml:")[2] for line in load(CROSSING).warnings]
    idle = "these need OpenCDA or CARLA, and have no effect"
    assert [line.partition(". ")[0] for line in lines] == [
        f"4: {idle}: blueprint",
        f"3: world: {idle}: fixed_delta_seconds",
        f"6: vehicle_base: {idle}: behavior, controller",
        f"17: scenario.single_cav_list: {idle}: name",
        "15: aim_server: these arguments have no effect: weight",
    ]


@pytest.mark.parametrize(
    ("text", "nodes", "warned"),
    [
        ("scenario: {rsu_list: [{behavior_services: {aim_server: {weight: a}}}]}", 1, ["weight"]),
        ("world: {weather: {sun_altitude_angle: 30}}", 0, ["sun_altitude_angle"]),
        ("scenario: {single_cav_list: [{name: car}, {}]}", 2, ["name"]),
        ("scenario: {rsu_list: [{spawn_position: [0, 0, 5]}, {spawn_position: [9, 0, 5]}]}", 2, []),
    ],
)
def test_its_keys_need_no_town(load, text, nodes, warned):
    with running(scenario := load(text)) as runtime:
        run_for(runtime, 0.2)
        assert not nodes or len(network_of(runtime).nodes) == nodes
    assert [line.rpartition(": ")[2] for line in scenario.warnings] == warned


@pytest.mark.parametrize(
    ("place", "centre", "in_world"),
    [
        ("spawn_position: [0, 0, 5]", "[80, -160, 2]", [580, 460, 2]),
        ("position: [500, 300]", "[580, 460, 2]", [580, 460, 2]),
    ],
)
def test_a_centre_is_in_carlas_axes_only_if_its_unit_is(load, place, centre, in_world):
    unit = f"{{{place}, behavior_services: {{aim_server: {{control_center_location: {centre}}}}}}}"
    config = resolve(load(f"world: {{town: Grid}}\nscenario: {{rsu_list: [{unit}]}}").config, {})
    assert resolve(config, {}) == config
    [server] = config.sections["behavior"].rsus[0].services
    assert list(map(float, untree(server.arguments)["control_center_location"])) == in_world
    assert config.track_params["network.managed"] == "B2"


@pytest.mark.parametrize(
    ("weather", "name"),
    [
        ("{sun_altitude_angle: -90, precipitation: 50}", "night"),
        ("{sun_altitude_angle: 15, precipitation: 50, precipitation_deposits: 9}", "rain"),
        ("{fog_density: 60}", "fog"),
        ("{fog_density: 2, cloudiness: 70}", "sunny"),
    ],
)
def test_the_weather_is_the_nearest_of_ours(load, weather, name):
    assert load(f"world: {{weather: {weather}}}").config.track_params["world.weather"] == name


@pytest.mark.parametrize(
    ("car", "edges"),
    [
        (f"{EASTBOUND}, destination: [120, -81.6, 0]", ("A1B1", "C1B1")),  # round the block
        (f"{EASTBOUND}, destination: [120, -80, 0]", ("A1B1", "B1C1")),  # on the centre line
        (f"{EASTBOUND}, destination: [83, -78.4, 0]", ("A1B1", "B1C1")),  # inside the junction
        ("spawn_position: [30, -81, 0, 0, 0, 0], to: B1C1", ("A1B1", "B1C1")),  # over the line
        ("spawn_position: [30, -81.6, 0, 0, 90, 0], to: A1A0", ("B1A1", "A1A0")),  # crosswise
        ("spawn_position: [77, -78.4, 0, 0, 0, 0], to: B1C1", ("A1B1", "B1C1")),
    ],
)
def test_places_become_edges(load, car, edges):
    [trip] = trips(load(with_cars(car)))
    assert (trip.from_edge, trip.to_edge) == edges


def test_a_destination_behind_the_car_is_reached_round_the_block(load):
    with running(load(with_cars(f"{EASTBOUND}, destination: [20, -78.4, 0]"))) as runtime:
        assert run_for(runtime, 15)["vehicles"]["driving"] == 1
        assert run_for(runtime, 35)["vehicles"]["through"] == 1


def test_every_listed_vehicle_drives_or_is_said_to_be_left_out(load):
    scenario = load(
        """
        world: {town: Grid}
        carla_traffic_manager:
          vehicle_list: [{spawn_position: [30, 1.6, 0, 0, 0, 0], vehicle_speed_perc: 5}]
        scenario:
          single_cav_list:
            - {spawn_position: [110, 1.6, 0, 0, 0, 0], carla_autopilot: true}
          platoon_list:
            - destination: [120, -78.4, 0]
              members:
                - spawn_position: [40, -78.4, 0, 0, 0, 0]
                - spawn_position: [30, -78.4, 0, 0, 0, 0]
          custom_actor_list: [{spawn_position: [0, 0, 0, 0, 0, 0]}, {model: a.tree}]
        """
    )
    with running(scenario) as runtime:
        assert run_for(runtime, 1)["vehicles"]["driving"] == 4
        rows = behavior_of(runtime.scene).score.rows()
        assert {row["node_id"]: row["connected"] for row in rows} == {
            "cav-1": False,
            "cav-platoon-1": True,
            "cav-platoon-2": True,
            "cav-background-1": False,
        }
    for words in ("2 standing actors", "2 members", "carla_autopilot", "vehicle_speed_perc"):
        assert words in said(scenario)
    ranges = "carla_traffic_manager: {vehicle_list: ~, range: [[0, 9, 0, 9, 3, 3, 15]]}"
    defaults = "world: {sync_mode: true}\ncarla_traffic_manager: {vehicle_list: []}"
    assert "15 background cars" in said(load(with_cars() + ranges, default=defaults))


def test_a_car_with_no_destination_gets_one_from_the_seed(load):
    ends = [trips(load(with_cars(EASTBOUND), seed))[0].to_edge for seed in (1, 1, 2, 3, 4)]
    assert ends[0] == ends[1]
    assert len(set(ends)) > 1


def test_its_defaults_lie_under_the_file_and_an_including_file_over_it(load):
    defaults = """
        world: {sync_mode: true, seed: 11, weather: {precipitation: 40, cloudiness: 70}}
        agent_base: {behavior_services: {self_informer: {priority: 2}}}
        vehicle_base: {carla_autopilot: true}
        """
    theirs = f"""
        world: {{town: Town99, weather: {{sun_altitude_angle: 20}}}}
        scenario:
          rsu_list:
            - spawn_position: ${{scenario.single_cav_list[0].spawn_position}}
          single_cav_list: [{{{EASTBOUND}, destination: [120, -78.4, 0]}}]
        """
    own = "include: theirs.yaml\nworld: {network: Grid.net.xml}\n"
    scenario = load(own, default=defaults, theirs=theirs)
    assert (scenario.config.seed, scenario.config.track_params["world.weather"]) == (11, "rain")
    [unit], [car] = section(scenario).rsus, section(scenario).cavs
    assert (unit.position_m, unit.services[0].service_type) == ((30, 78.4, 0.3), "self_informer")
    assert car.destination_m is None
    assert said(scenario).count("default.yaml:1: is read first") == 1
    assert "cloudiness" not in said(scenario)
    scenario = load(f"{own}seed: 3\nvehicle_base: {{carla_autopilot: false}}")
    assert (scenario.config.seed, section(scenario).cavs[0].destination_m) == (3, (120, 78.4, 0))


def test_another_default_file_is_not_read(load):
    assert load(with_cars(), default="seed: 5").config.seed != 5


def test_a_town_is_found_in_resource_paths_and_keeps_cars_off_its_pavements(load, towns):
    scenario = load(f"resourcePaths: {towns}\nworld: {{town: Paved_Opt}}")
    lanes = [lane for lane in roads_of(scenario).lanes.values() if not lane.function]
    for_cars = [lane for lane in lanes if lane.allows("passenger")]
    assert len(for_cars) == len(lanes) / 2 == 24  # twelve streets, both ways


def test_a_town_outside_the_scenario_folders_is_not_found(load, tmp_path, towns):
    (tmp_path / "Paved.xodr").symlink_to(towns / "Paved.xodr")
    with confined_to([tmp_path]), pytest.raises(InputError, match="Paved are missing"):
        load("world: {town: Paved}")


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("seed: 1\nworld: {town: Town10HD}", 2, r"Copy Town10HD\.xodr from .* `resourcePaths`"),
        ("world: {town: [Grid]}", 1, "should be a name"),
        ("world: {twon: Grid}", 1, "Did you mean 'town'"),
        ("world: {town: Grid, trackid: a}", 1, "Did you mean 'trackId'"),
        ("world:\n  weather:\n    precipitaton: 3", 3, "Did you mean 'precipitation'"),
        ("world: {weather: {fog_density: thick}}", 1, "valid number"),
        ("mode: spoofing\nattacker_ids: [cav-1]\nboxes: []", 1, "AdvCP"),
        ("blueprint: {name: a}", 1, "no scenario"),
        (f"scenario:\n  single_cav_list:\n  - {EASTBOUND}", 3, r"no world\.town.*world\.network"),
        (with_cars("spawn_special: [0.7]"), 2, "Write it as spawn_position"),
        (with_cars("spawn_postion: [1, 2, 3, 4, 5, 6]"), 2, "Did you mean 'spawn_position'"),
        (with_cars("spawn_position: [30, -78.4, 0.3]"), 2, r"should be \[x, y, z, roll, yaw"),
        (with_cars("spawn_position: [30,5, -78, 0, 0, 0, 0]"), 2, r"should be \[x, y, z, roll"),
        (with_cars("spawn_position: [30, 78.4, 0, 0, 0, 0]"), 2, "over 25 m from any lane"),
        (with_cars("spawn_position: [30, -72, 0, 0, 180, 0], to: x"), 2, "has no edge 'x'"),
        (with_cars(f"{EASTBOUND}, destination: [900, 0, 0]"), 2, "destination is over 25 m"),
        (with_cars(f"{EASTBOUND}, from: A1B1"), 2, "keep one"),
        (with_cars(f"{EASTBOUND}, carla_autopilot: ture"), 2, "true or false"),
        (with_cars("spawn_position: '${scenario.single_cav_list}'"), 2, "in a circle"),
        (with_cars("spawn_position: '${nowhere}'"), 2, "nowhere"),
        ("scenario:\n  rsu_list: [{position: [0, 0], spawn_position: [0, 0, 0]}]", 2, "keep one"),
        ("scenario:\n  platoon_list: [{members: []}]", 2, "needs its `destination`"),
    ],
)
def test_a_refusal_gives_its_line_and_its_reason(load, text, line, reason):
    with pytest.raises(InputError, match=rf"scene\.yaml:{line}: .*{reason}"), running(load(text)):
        pass


def test_a_one_way_street_is_not_driven_backwards(load, tmp_path):
    (tmp_path / "a.nod.xml").write_text(
        '<nodes><node id="a" x="0" y="0"/><node id="b" x="90" y="0"/></nodes>'
    )
    (tmp_path / "a.edg.xml").write_text('<edges><edge id="ab" from="a" to="b"/></edges>')
    command = [Path(sumo.SUMO_HOME, "bin", "netconvert"), "-n", "a.nod.xml", "-e", "a.edg.xml"]
    options = ["--xml-validation=never", "-o", "Grid.net.xml"]
    subprocess.run([*command, *options], cwd=tmp_path, check=True, capture_output=True)
    with pytest.raises(InputError, match="faces against the lane 'ab_0'"):
        trips(load(with_cars("spawn_position: [40, 1.6, 0, 0, 180, 0]")))
    with pytest.raises(InputError, match="lies behind it"):
        trips(load(with_cars("spawn_position: [40, 1.6, 0, 0, 0, 0], destination: [9, 1.6, 0]")))
