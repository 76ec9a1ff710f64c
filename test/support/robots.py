"""Small made-up robots as URDF, and scenes with them."""

from support.scenes import start, track_of
from uavsim.importers.robots.reading import read_robot

LEFT_AND_RIGHT = "<left_joint>left</left_joint><right_joint>right</right_joint>"
LIMITS = """
  <max_linear_velocity>0.5</max_linear_velocity><min_linear_velocity>-0.2</min_linear_velocity>
  <max_linear_acceleration>1</max_linear_acceleration>
  <max_angular_velocity>2</max_angular_velocity>
  <max_angular_acceleration>4</max_angular_acceleration>"""


def part(name, xyz="0 0 0", rpy="0 0 0", kind="fixed", parent="base", shape="", extra=""):
    """A link, and a joint of the same name."""
    solid = f"<collision><geometry>{shape}</geometry></collision>" if shape else ""
    return f"""
<link name="{name}">{solid}</link>
<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
  <origin xyz="{xyz}" rpy="{rpy}"/>{extra}</joint>"""


def wheel(name, x_m, y_m, parent="base", yaw_rad=0.0, extra=""):
    """Of radius 0.05 m. Its axis, the link's z, points to the left."""
    disc, axis = '<cylinder radius="0.05" length="0.02"/>', '<axis xyz="0 0 1"/>' + extra
    rpy = f"-1.5707963267948966 0 {yaw_rad}"
    return part(name, f"{x_m} {y_m} 0", rpy, "continuous", parent, disc, axis)


def plugin(filename, body=""):
    return f'\n<gazebo><plugin name="drive" filename="{filename}">{body}</plugin></gazebo>'


def sensor(link, kind, body="", name=None):
    return f"""
<gazebo reference="{link}"><sensor name="{name or kind}" type="{kind}">{body}</sensor></gazebo>"""


def ray(low_rad=0.0, high_rad=6.28, samples=90, tag="lidar", more=""):
    return f"""<update_rate>10</update_rate><{tag}><scan><horizontal><samples>{samples}</samples>
  <min_angle>{low_rad}</min_angle><max_angle>{high_rad}</max_angle></horizontal>{more}</scan>
  <range><min>0.1</min><max>8</max></range></{tag}>"""


def urdf(*parts, shape='<box size="0.4 0.2 0.1"/>', middle="-0.1 0 0.03"):
    """The root `base` is on the axle, 0.05 m up, and its box lies mostly behind that."""
    return f"""<?xml version="1.0"?>
<robot name="made_up">
<link name="base"><collision><origin xyz="{middle}"/><geometry>{shape}</geometry></collision></link>
{"".join(parts)}
</robot>
"""


AXLE = wheel("left", 0, 0.12) + wheel("right", 0, -0.12)
REAR_AXLE = wheel("rear_left", -0.2, 0.12) + wheel("rear_right", -0.2, -0.12)
DIFF_DRIVE = plugin("gz-sim-diff-drive-system", LEFT_AND_RIGHT + LIMITS)
STEERING = "".join(
    part(
        f"{side}_pin", f"0 {y_m} 0", kind="revolute",
        extra='<axis xyz="0 0 1"/><limit lower="-0.7" upper="0.7" velocity="5" effort="1"/>',
    )
    + wheel(side, 0, 0, f"{side}_pin")
    for side, y_m in (("left", 0.12), ("right", -0.12))
)  # fmt: skip
SENSORS = (
    part("laser", "0.05 0.02 0.1", "0 0 0.5")
    + sensor("laser", "gpu_lidar", ray())
    + part("gyro", "0.04 0 0.02", "3.141592653589793 0 1.5707963267948966")
    + sensor("gyro", "imu")
    + part("eye", "0.1 0 0.06", "0.1 0.2 0.3")
    + part("eye_optical", rpy="-1.5707963267948966 0 -1.5707963267948966", parent="eye")
    + sensor(
        "eye",
        "rgbd_camera",
        """<update_rate>5</update_rate><camera><horizontal_fov>1.2</horizontal_fov>
        <image><width>32</width><height>24</height></image><clip><near>0.2</near><far>4</far></clip>
        <optical_frame_id>eye_optical</optical_frame_id></camera>""",
    )
)
ROVER = urdf(AXLE, DIFF_DRIVE, SENSORS)


def read(folder, text, name="robot.urdf"):
    (file := folder / name).write_text(text)
    return read_robot([file])


def scene_of(robot, add_parts=lambda builder: None, **params):
    """Parameters are spelled with two underscores for the dot."""
    given = {key.replace("__", "."): str(value) for key, value in params.items()}
    settings = robot.settings | given
    return start(track_of(add_parts), vehicle_id=robot.vehicle_id, vehicle_params=settings)
