"""Road networks and route files as users bring them, and what is said of broken ones."""

import base64
import gzip
import http.server
import importlib.util
import random
import re
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import shapely
import sumo
import sumolib
import zstandard

from support.networks import ROUTES, TOWN, body_named, in_town, rows, with_routes
from support.participants import behavior_of
from support.services import started
from support.traffic import run_for
from uavsim.behavior.sumo.demand import check_routes, demand_of, pack_routes
from uavsim.errors import InputError
from uavsim.files import sumo_xml
from uavsim.importers.road_networks import network_settings
from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime
from uavsim.sim.tracks.network import NetworkParams, add_network
from uavsim.sim.world.layout import LayoutBuilder
from uavsim.sim.world.road_network import NETWORK_KEY, TAGS, network_of

OSM = """<osm version="0.6">
  <node id="1" lat="48.0" lon="11.0"/><node id="2" lat="48.0" lon="11.002"/>
  <node id="3" lat="48.0" lon="11.004"/><node id="4" lat="48.001" lon="11.002"/>
  <way id="10"><nd ref="1"/><nd ref="2"/><nd ref="3"/><tag k="highway" v="primary"/></way>
  <way id="11"><nd ref="2"/><nd ref="4"/><tag k="highway" v="residential"/></way>
</osm>"""
OPENDRIVE = """<OpenDRIVE><header revMajor="1" revMinor="4"/>
  <road id="1" junction="-1" length="100"><planView>
    <geometry s="0" x="%s" y="-40" hdg="0" length="100"><line/></geometry></planView>
    <lanes><laneSection s="0"><center><lane id="0" type="none"/></center>
      <right><lane id="-1" type="driving">
        <width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane></right>
    </laneSection></lanes></road></OpenDRIVE>"""
TRIP = '<trip id="a" depart="0" from="west-signal" to="signal-north1"/>'


def read(file):
    return network_of(network_settings(file)[NETWORK_KEY])


def written(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def test_lanes_and_the_nearest_of_them_agree_with_sumolib_and_shapely(seed):
    ours, theirs = read(TOWN), sumolib.net.readNet(str(TOWN))
    lanes = [lane for edge in theirs.getEdges() for lane in edge.getLanes()]
    lines = {one.getID(): shapely.LineString(one.getShape()) for one in lanes if one.allows("bus")}
    assert {lane.id for lane in ours.roads} == lines.keys()
    for lane in lanes:
        onward = {link.getToLane().getID() for link in lane.getOutgoing()}
        assert {
            one.to_lane
            for one in ours.links(lane.getEdge().getID())
            if one.from_lane == lane.getID()
        } == onward
    points_m = np.random.default_rng(seed).uniform((-50, -40), (450, 40), (300, 2))
    for point_m, found in zip(points_m, ours.nearest(points_m, None, 25.0), strict=True):
        away_m = min(line.distance(shapely.Point(point_m)) for line in lines.values())
        assert (found.away_m if found else np.inf) == pytest.approx(
            away_m if away_m <= 25 else np.inf
        )


@pytest.mark.parametrize("form", ["gzip", "bom and crlf", "utf-16"])
def test_a_network_is_the_same_however_it_is_saved(tmp_path, form):
    text = TOWN.read_text()
    name, content = {
        "gzip": ("TOWN.NET.XML.GZ", gzip.compress(text.encode())),
        "bom and crlf": ("town.xml", text.replace("\n", "\r\n").encode("utf-8-sig")),
        "utf-16": ("town.net.xml", text.replace("utf-8", "utf-16").encode("utf-16")),
    }[form]
    assert network_settings(written(tmp_path, name, content)) == network_settings(TOWN)


def test_openstreetmap_is_converted_to_metres(tmp_path):
    places_m = {
        name: node.place_m for name, node in read(written(tmp_path, "map.osm", OSM)).nodes.items()
    }
    # Lengths of a degree on the ellipsoid at 48° north. The map's grid is turned a little.
    assert np.hypot(*np.subtract(places_m["3"], places_m["1"])) == pytest.approx(
        0.004 * 74_625, abs=0.5
    )
    assert np.subtract(places_m["4"], places_m["2"]) == pytest.approx((0, 0.001 * 111_190), abs=3.5)


@pytest.mark.parametrize("east_m", [30, 650_000])
def test_opendrive_keeps_its_coordinates_unless_they_lie_far_out(tmp_path, east_m):
    network = read(written(tmp_path, "road.xodr", OPENDRIVE % east_m))
    (lane,) = network.roads
    assert any(network.offset_m) == (east_m > 30)
    assert lane.shape_m[0] - network.offset_m == pytest.approx((east_m, -41.75), abs=0.02)


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        (
            "cut.net.xml",
            TOWN.read_text()[:9000],
            r"cut.net.xml: it is no well-formed XML: .*line \d+",
        ),
        ("empty.net.xml", "<net/>", "no lane for cars"),
        (
            "lost.net.xml",
            TOWN.read_text().replace('<edge id="market-ring2"', '<edge id="x"'),
            "lacks 'market-ring2'",
        ),
        (
            "far.net.xml",
            TOWN.read_text().replace("-200.00,", "-200000.00,"),
            "at most 50 km across",
        ),
        (
            "run.sumocfg",
            '<configuration><input><net-file value="a.net.xml"/></input></configuration>',
            "Name its 'a.net.xml' as world.network",
        ),
        ("a.rou.xml", "<routes/>", "belongs under traffic.routes"),
        ("map.osm.pbf", "\0\1", "osmium cat"),
        ("bad.net.xml.gz", "plain", "cannot be unpacked"),
        ("bare.osm", "<osm/>", "netconvert refused it: .*No nodes loaded"),
    ],
    ids=lambda value: value if len(value) < 16 and value.isprintable() else "",
)
def test_a_broken_network_is_named(tmp_path, name, content, says):
    with pytest.raises(InputError, match=says):
        network_settings(written(tmp_path, name, content))


@pytest.mark.parametrize(
    ("xml", "text", "says"),
    [
        (
            TRIP.replace("north1", "nord"),
            "",
            "own.rou.xml: the trip 'a': the network has no edge 'signal-nord'. Use the network",
        ),
        (
            '<vehicle id="v" depart="9"><route edges="west-signal market-ring2"/></vehicle>',
            "",
            "duarouter --repair",
        ),
        ('<route id="r" edges="west-signal" repeat="5000000"/>', "", "at most 100000 edges"),
        (TRIP.replace('"a"', '"car-1"'), "traffic.rate_vph=9", "'car-1' is also that of a"),
        (TRIP, "traffic.begin_s=900", "nobody would set off, since the departures are from 0 to 0"),
        ('<tlLogic id="signal" type="swarm"/>', "", "type should be one of static, actuated"),
        ("", "scenario: {rsu_list: [{id: 1, position: [200, 900, 5]}]}", "would stand 900 m up"),
        (TRIP.replace('"0"', '"1,5"'), "", "depart should be a time, not '1,5'"),
        (TRIP.replace("/>", ' type="van"/>'), "", "SUMO cannot start: .*'van'"),
        (
            "",
            "scenario: {single_cav_list: [{id: 1, from: west-signl, to: x}]}",
            "Did you mean 'west-signal'",
        ),
        (
            "",
            "scenario: {single_cav_list: [{id: 1, from: signal-west, to: west-signal}]}",
            "no road for cars leads",
        ),
        (
            "",
            "scenario: {rsu_list: [{id: 1, position: [100, 90], behavior_services: [aim_server]}]}",
            "no junction is within 60 m",
        ),
    ],
    ids=range(12),
)
def test_a_route_off_the_network_is_named(tmp_path, xml, text, says):
    key, is_setting, value = text.partition("=")
    with pytest.raises(InputError, match=says):
        with_routes(tmp_path, xml, "" if is_setting else text, **({key: value} if value else {}))


def test_settings_that_need_a_network_or_its_junction_say_so(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'market'"):
        in_town(tmp_path, world="params: {network.managed: markt}")
    with pytest.raises(InputError, match=r"traffic\.routes: needs a road network"):
        started(tmp_path, f"traffic: {{routes: {ROUTES}}}")
    with pytest.raises(InputError, match="should be named as a file in a scenario"):
        in_town(tmp_path, traffic__routes=ROUTES)


def test_without_the_extra_its_name_is_given_and_the_junction_still_runs(tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *rest: None if name.endswith("sumo") else find(name, *rest),
    )
    for file in (TOWN, written(tmp_path, "map.osm", OSM)):
        with pytest.raises(InputError, match=re.escape("pip install 'uavsim[sumo]'")):
            started(tmp_path, f"world: {{network: {file}}}")
    assert run_for(started(tmp_path, "include: intersection-aim"), 5)["vehicles"]["due"]


def test_a_network_far_from_the_origin_is_moved_there_with_its_traffic(tmp_path):
    far = tmp_path / "far.net.xml"
    options = f"-s {TOWN} -o {far} --offset.x 212300 --offset.y 451400 --xml-validation never"
    subprocess.run([f"{sumo.SUMO_HOME}/bin/netconvert", *options.split()], check=True)
    scene = f"""
        world: {{network: {far}, boxes: [{{position: [200, 396.8], size: [1, 1, 6]}}]}}
        scenario: {{single_cav_list: [{{id: 1, from: west-signal, to: signal-market}}]}}
    """
    runtime = started(tmp_path, scene)
    (warning,) = load_scenario(str(tmp_path / "scene.yaml")).warnings
    assert warning.endswith("-212000 m is added to its x, and -451000 m to its y")
    run_for(runtime, 15)
    assert tuple(body_named(runtime, "cav-1")[["x_m", "y_m"]]) == pytest.approx(
        (194.5, 396.8), abs=1.7
    )


def test_departures_out_of_order_and_late_in_the_day_all_take_place(tmp_path):
    trips = (
        TRIP.replace('"a" depart="0"', f'"{name}" depart="{at}"')
        for name, at in (("b", 25207), ("a", "7:00:02"))
    )
    runtime = with_routes(tmp_path, "".join(trips))
    run_for(runtime, 8)
    assert {name: row["entered_s"] for name, row in rows(runtime).items()} == {"a": 2, "b": 7}
    runtime = in_town(tmp_path, "traffic: {routes: own.rou.xml, begin_s: 25204}")
    run_for(runtime, 4)
    assert {name: row["entered_s"] for name, row in rows(runtime).items()} == {"b": 3}


def test_sumo_fetches_no_schema_opens_no_port_and_writes_no_file(tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            asked.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, leak = f"http://127.0.0.1:{server.server_port}/a.xsd", tmp_path / "leak"
        routes = f"""<!DOCTYPE demand SYSTEM "{url}"><demand><routes name="a"
            xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
            xsi:noNamespaceSchemaLocation="{url}">
          <include href="{url}"/>
          <vType id="t" emissionClass="PHEMlight/../{leak}0">
            <param key="has.ssm.device" value="true"/>
            <param key="device.ssm.file" value="{leak}1"/>
            <e1Detector id="d" lane="west-signal_1" pos="1" period="1" file="{leak}2"/></vType>
          {TRIP.replace("/>", ' type="t"/>')}</routes></demand>"""
        packed = sumo_xml.PREFIX + base64.b64encode(zstandard.compress(routes.encode())).decode()
        runtime = in_town(tmp_path, traffic__routes=packed)
        assert run_for(runtime, 2)["vehicles"]["driving"] == 1
        server.shutdown()
    opened = [
        str(one.readlink())
        for one in Path(f"/proc/{behavior_of(runtime.scene).traffic.pid}/fd").iterdir()
    ]
    assert (asked, list(tmp_path.glob("leak*"))) == ([], [])
    assert opened
    assert not [one for one in opened if one.startswith("socket:")]


def test_only_what_shapes_the_traffic_reaches_sumo():
    root = sumo_xml.parse(
        b"""<net><edge><location projParameter="+init=/a:1"/></edge>
        <tlLogic type="actuated"><param key="max-gap" value="2"/><param key="file" value="/a"/>
        <param key="SWARMLOG" value="/a"/></tlLogic>
        <type maxAccelProfile="1" imgFile="/a"/></net>"""
    )
    sumo_xml.cleaned(root, TAGS)
    assert [one.attrib for one in root.iter() if one.attrib] == [
        {"projParameter": "!"},
        {"type": "actuated"},
        {"key": "max-gap", "value": "2"},
        {"maxAccelProfile": "1"},
    ]


def test_a_flow_with_no_beginning_and_a_triggered_person_keep_their_places(tmp_path):
    runtime = with_routes(
        tmp_path,
        """<flow id="f" from="south1-signal" to="signal-north1" end="600" period="100"/>
        <trip id="v" depart="1" from="west-signal" to="signal-market"/>
        <person id="p" depart="triggered"><ride from="west-signal" to="signal-market" lines="v"/>
        </person>"""
        + TRIP.replace('"0"', '"700"'),
    )
    run_for(runtime, 2)
    assert {name: row["entered_s"] for name, row in rows(runtime).items()} == {"f.0": 0, "v": 1}


def test_a_closed_lane_is_no_rail(tmp_path):
    lane = r'(<lane id="north2-market_0"[^>]*disallow=")pedestrian'
    text = re.sub(lane, r"\1all", TOWN.read_text())
    assert text != TOWN.read_text()
    managed = {"network.managed": "market"}
    NetworkParams.parse(network_settings(written(tmp_path, "closed.xml", text)) | managed)
    trams = written(tmp_path, "trams.xml", text.replace('disallow="all"', 'allow="tram bus"'))
    with pytest.raises(InputError, match="'market' has rails"):
        NetworkParams.parse(network_settings(trams) | managed)


def test_what_is_left_out_of_a_route_file_is_named(tmp_path):
    extra = written(tmp_path, "more.add.xml", '<additional><e1Detector id="d"/></additional>')
    file = written(
        tmp_path, "scene.yaml", f"include: road-network\ntraffic: {{routes: [{ROUTES}, {extra}]}}"
    )
    scenario = load_scenario(str(file))
    scenario.check(Runtime())
    assert scenario.warnings == [f"{extra}: left out: e1Detector"]


def test_a_changed_file_is_read_or_refused(tmp_path, seed):
    draw, network = random.Random(seed), read(TOWN)
    values = [
        "",
        "0",
        "-1",
        "nan",
        "inf",
        "1e300",
        "x",
        "1,2 3",
        "1,2 1,2",
        "exp(x)",
        "1:2:3:4:5",
        "market",
    ]
    for file, count in ((TOWN, 40), (ROUTES, 150)):
        text, outcomes = file.read_text(), set()
        places = [found.span(1) for found in re.finditer(r'="([^"]*)"', text)]
        for _ in range(count):
            start, end = draw.choice(places)
            changed = written(tmp_path, file.name, text[:start] + draw.choice(values) + text[end:])
            try:
                if file == ROUTES:
                    check_routes(demand_of(pack_routes([changed], [])), network)
                else:
                    params = NetworkParams.parse(
                        {**network_settings(changed), "network.managed": "market"}
                    )
                    add_network(LayoutBuilder(), params)
                outcomes.add("read")
            except InputError:
                outcomes.add("refused")
        assert outcomes == {"read", "refused"}
