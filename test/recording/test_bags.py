import errno
import io
import json
import random
from types import SimpleNamespace

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import NonSeekingReader, make_reader
from mcap.records import Schema
from mcap_ros2.decoder import DecoderFactory
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from typer.testing import CliRunner

from uavsim.cli.main import app
from uavsim.errors import InputError
from uavsim.geometry.pose import Pose
from uavsim.recording import bag_writer, ros_messages
from uavsim.recording.appending import AppendOnlyFile
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.bag_writer import BagWriter
from uavsim.recording.cdr import MessageType
from uavsim.recording.mcap_index import summary_span
from uavsim.scenario.ros_names import ros_names

JAZZY = get_typestore(Stores.ROS2_JAZZY)
POSE = Pose(1.5, -2.0, 0.25, yaw_rad=0.5)


def standard_messages(time_ns):
    links = ros_messages.vehicle_links("car", POSE)
    yield "/tf", ros_messages.TF, ros_messages.transforms(time_ns, links)
    odometry = ros_messages.odometry(time_ns, "car", POSE, (1.0, 0.0, 0.0), (0.0, 0.0, 0.3))
    yield "/car/odom", ros_messages.ODOMETRY, odometry
    yield "/car/gnss/fix", ros_messages.FIX, ros_messages.fix(time_ns, "car", 31.2, 121.4, 4.5)


def write_bag(path, count):
    bag = BagWriter(path, {"kind": "test"})
    for time_ns in range(10**9, (count + 1) * 10**9, 10**9):
        bag.write(time_ns, lambda time_ns=time_ns: standard_messages(time_ns))
    bag.close()
    return bag


def indexed_times(path):
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        times = [message.log_time for *_, message in reader.iter_messages(topics=["/tf"])]
        assert reader.get_summary().statistics.message_count == 3 * len(times)
    return times


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(bag_writer, "_CHUNK_BYTES", 2000)


def test_mcap_reads_it_with_and_without_the_index(tmp_path, small_chunks):
    write_bag(path := tmp_path / "a.mcap", 20)
    assert indexed_times(path) == [n * 10**9 for n in range(1, 21)]
    with path.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        assert next(reader.iter_metadata()).metadata == {"format_version": "1", "kind": "test"}
        fix = list(reader.iter_decoded_messages(["/car/gnss/fix"]))[6].decoded_message
    assert (fix.header.stamp.sec, fix.latitude, fix.altitude) == (7, 31.2, 4.5)
    stream = NonSeekingReader(io.BytesIO(path.read_bytes()), validate_crcs=True)
    assert len(list(stream.iter_messages())) == 60


def test_standard_schemas_and_bytes_are_those_of_ros(tmp_path):
    write_bag(path := tmp_path / "a.mcap", 2)
    with Reader(path) as reader:
        assert reader.message_count == 6
        for connection, _, data in reader.messages():
            kind = connection.msgtype
            assert JAZZY.serialize_cdr(JAZZY.deserialize_cdr(data, kind), kind) == data
            for name, (_, fields) in get_types_from_msg(connection.msgdef.data, kind).items():
                assert fields == JAZZY.fielddefs[name][1]


def test_rclpy_reads_the_standard_messages():
    serialization = pytest.importorskip("rclpy.serialization")
    from rosidl_runtime_py.utilities import get_message

    tf, odometry, fix = (
        serialization.deserialize_message(kind.encode(message), get_message(kind.name))
        for _, kind, message in standard_messages(1_500_000_000)
    )
    assert tf.transforms[1].child_frame_id == odometry.child_frame_id == "car/base_link"
    assert tf.transforms[1].transform.translation.y == odometry.pose.pose.position.y == -2.0
    assert odometry.twist.twist.angular.z == 0.3
    assert (fix.longitude, fix.header.stamp.nanosec) == (121.4, 500_000_000)


MIXED = MessageType.of(
    "x/M",
    {
        "x/M": "bool a\nstring b\nfloat64[<=1] c\nint8 d\nx/Part[<=1] e\nstring[<=1] f",
        "x/Part": "bool g\nint64[<=1] h",
    },
)


@given(
    st.booleans(),
    st.text(st.characters(codec="utf-8")),
    st.none() | st.floats(allow_nan=False),
    st.integers(-128, 127),
    st.none() | st.fixed_dictionaries({"g": st.booleans(), "h": st.none() | st.just(-(2**63))}),
    st.none() | st.text("ab", max_size=5),
)
def test_optional_fields_come_back_and_another_reader_agrees(a, b, c, d, e, f):
    fields = {"a": a, "b": b, "c": c, "d": d, "e": e, "f": f}
    data = MIXED.encode(SimpleNamespace(**fields | {"e": e and SimpleNamespace(**e)}))
    assert MIXED.decode(data) == fields
    schema = Schema(1, MIXED.schema.encode(), "ros2msg", MIXED.name)
    theirs = DecoderFactory().decoder_for("cdr", schema)(data)
    assert (theirs.b, theirs.c, theirs.d) == (b, [] if c is None else [c], d)
    parts = [{"g": part.g, "h": next(iter(part.h), None)} for part in theirs.e]
    assert parts == ([e] if e else [])
    assert theirs.f == ([] if f is None else [f])


@pytest.mark.parametrize(
    "schema", ["string[999999999] a\n", "x/M a\n", "x/Absent a\n", "bool a\n" * 9999], ids=len
)
def test_a_damaged_schema_is_refused(schema):
    with pytest.raises(ValueError, match="cannot be read"):
        MessageType("x/msg/M", schema).decode(b"\0\1\0\0\0")


def test_a_file_cut_anywhere_is_mended_and_loses_no_byte(tmp_path, small_chunks, seed):
    write_bag(path := tmp_path / "a.mcap", 12)
    whole, counts = path.read_bytes(), []
    for cut in sorted([*random.Random(seed).sample(range(200, len(whole)), 25), len(whole) - 1]):
        (torn := tmp_path / f"{cut}.mcap").write_bytes(whole[:cut])
        BagReader(torn).close()
        counts.append(len(indexed_times(torn)))
        rest = torn.with_suffix(".mcap.rest")
        rest = rest.read_bytes() if rest.exists() else b""
        assert torn.read_bytes()[: cut - len(rest)] + rest == whole[:cut]
    assert counts == sorted(counts)
    assert counts[-1] == 12


def test_damage_gives_an_input_error_or_nothing(tmp_path, small_chunks, seed):
    write_bag(path := tmp_path / "a.mcap", 6)
    whole, chance, refused = path.read_bytes(), random.Random(seed), 0
    for _ in range(100):
        data = bytearray(whole[: chance.choice([len(whole), len(whole) - 50])])
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            bag = BagReader(path)
            try:
                for chunk in range(len(bag)):
                    list(map(bag.decode, bag.entries(chunk)))
            finally:
                bag.close()
        except InputError:
            refused += 1
    assert refused > 10


def test_a_file_that_is_being_written_is_not_mended(tmp_path):
    bag = BagWriter(path := tmp_path / "a.mcap", {})
    BagReader(path).close()
    with path.open("rb") as file:
        assert summary_span(file.fileno()) is None
    bag.write(1, lambda: standard_messages(1))
    bag.close()
    assert indexed_times(path) == [1]


def test_a_full_disk_is_reported_and_keeps_what_was_written(tmp_path, small_chunks, monkeypatch):
    append = AppendOnlyFile.append

    def append_while_there_is_room(self, record):
        if self.size_bytes > 8000:
            raise OSError(errno.ENOSPC, "No space left on device")
        append(self, record)

    monkeypatch.setattr(AppendOnlyFile, "append", append_while_there_is_room)
    bag = write_bag(path := tmp_path / "a.mcap", 3000)
    assert "No space left" in bag.error
    assert 0 < bag.stored == len(indexed_times(path)) < 3000


def test_a_later_format_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(bag_writer, "FORMAT_VERSION", "2")
    write_bag(path := tmp_path / "a.mcap", 1)
    with pytest.raises(InputError, match="format version '2'"):
        BagReader(path)


@pytest.mark.parametrize("scenario", ["side-by-side", "intersection-aim", "parking-fleet"])
def test_recording_a_run_changes_nothing_and_holds_every_vehicle(tmp_path, scenario):
    command = ["run", scenario, "--json", "--set", "sim.duration_s=0.45"]
    recording = [*command, "--record", str(tmp_path)]
    plain, recorded = (json.loads(CliRunner().invoke(app, c).stdout) for c in (command, recording))
    assert recorded == plain | {"recording": str(tmp_path)}
    with Reader(tmp_path / "data.mcap") as reader:
        last = {
            connection.topic: JAZZY.deserialize_cdr(data, connection.msgtype)
            for connection, _, data in reader.messages(start=450_000_000)
        }
    assert len(last) > max(1, len(plain["agents"]))
    for agent in plain["agents"]:
        odometry = last[f"/{ros_names([agent['agent_id']])[0]}/odom"]
        assert odometry.pose.pose.position.x == pytest.approx(agent["east_m"], abs=1e-6)
    with av.open(str(tmp_path / "video.mp4")) as video:
        assert len(list(video.decode(video=0))) == 12
    assert "never overwrites" in str(CliRunner().invoke(app, recording).exception)


def test_vehicles_have_the_names_that_they_have_in_the_graph():
    ids = ["agent-2", "agent_2", "100", "车"]
    assert ros_names(ids) == ["agent_2_2", "agent_2", "agent_100", "agent"]
