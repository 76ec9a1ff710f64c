"""The dashboard and the telemetry panel."""

from uavsim.twin.messages import DriveData, FrameRecord, InitConfig
from uavsim.twin_service.video.overlay_panel import (
    AMBER,
    BLUE,
    DIM,
    GREEN,
    GREY,
    RED,
    WHITE,
    Colour,
    Panel,
    Point,
    around,
)
from uavsim.twin_service.video.overlay_text import legible

_SWEEP_DEG = 125  # of a dial, to each side of up
_SPEED_DIAL, _RPM_DIAL, _WHEEL = (72, 72), (408, 72), (178, 58)
_TOP_SPEED_KMH, _TOP_RPM = 160, 8000
_PEDALS = (("THR", 58, GREEN), ("BRK", 76, RED))
_ROW, _LEFT, _VALUE, _WIDTH = 21, 14, 84, 300


def _needle(panel: Panel, centre: Point, share: float, colour: Colour) -> None:
    if share > 0:
        panel.arc(centre, 56, (-_SWEEP_DEG, _SWEEP_DEG * (2 * min(share, 1) - 1)), 7, colour)


class Dashboard:
    def __init__(self, zoom: float) -> None:
        self._empty = panel = Panel(480, 128, zoom)
        for centre, unit in ((_SPEED_DIAL, "km/h"), (_RPM_DIAL, "rpm")):
            _needle(panel, centre, 1, DIM)
            for mark in range(9):
                angle_deg = _SWEEP_DEG * (mark / 4 - 1)
                panel.line([around(centre, radius, angle_deg) for radius in (42, 46)], 1, GREY)
            panel.text((centre[0], 102), unit, 12, GREY, 0.5)
        panel.arc(_WHEEL, 21, (0, 360), 4, GREY)
        for name, y, _ in _PEDALS:
            panel.text((264, y), name, 9, GREY)
            panel.box(288, y - 4, 48, 8, DIM, 2)

    def draw(self, drive: DriveData, frame: FrameRecord) -> Panel:
        panel, shown = self._empty.copy(), frame.visual
        _needle(panel, _SPEED_DIAL, abs(shown.speedometer) / _TOP_SPEED_KMH, BLUE)
        panel.text(_SPEED_DIAL, f"{abs(shown.speedometer):.0f}", 34, WHITE, 0.5)
        _needle(panel, _RPM_DIAL, shown.tachometer / _TOP_RPM, AMBER)
        panel.text(_RPM_DIAL, str(shown.tachometer) if drive.engine else "--", 22, WHITE, 0.5)
        gear = {-1: "R", 0: "N"}.get(shown.gear, str(shown.gear))
        panel.text((234, 60), gear, 34, AMBER if shown.gear < 0 else WHITE, 0.5)
        for spoke_deg in (90, 180, 270):
            panel.line([_WHEEL, around(_WHEEL, 18, shown.steer_wheel + spoke_deg)], 4, GREY)
        panel.arc(_WHEEL, 22, (shown.steer_wheel - 12, shown.steer_wheel + 12), 6, BLUE)
        panel.text((_WHEEL[0], 90), f"{round(shown.steer_wheel)}°", 11, GREY, 0.5)
        for (_, y, colour), share in zip(_PEDALS, (drive.throttle, drive.brake), strict=True):
            if share > 0:
                panel.box(288, y - 4, 48 * min(share, 1), 8, colour, 0)
        for bit, side in ((1, -1), (2, 1)):
            is_lit = shown.lights.turn & bit and frame.elapsed * 1.5 % 1 < 0.5
            arrow = ((0, -4), (9, -4), (9, -9), (20, 0), (9, 9), (9, 4), (0, 4))
            points = [(240 + side * (24 + x), 21 + y) for x, y in arrow]
            panel.polygon(points, GREEN if is_lit else DIM)
        is_full_beam = shown.lights.head == 2
        lamps = (
            ("HIGH" if is_full_beam else "LOW", shown.lights.head, BLUE if is_full_beam else GREEN),
            ("FOG", drive.lights.fog, AMBER),
            ("WIPE", drive.misc.wiper, GREEN),
            ("HORN", drive.misc.horn, AMBER),
            ("PARK", drive.handbrake > 0, RED),
            ("BELT", not drive.misc.seatbelt, RED),
        )
        for place, (name, is_on, colour) in enumerate(lamps):
            panel.text((150 + 36 * place, 112), name, 10, colour if is_on else DIM, 0.5)
        return panel


class Telemetry:
    def __init__(self, init: InitConfig, has_gps: bool, zoom: float) -> None:
        driver, vehicle, session = init.driver, init.vehicle, init.session
        facts = {
            "Driver": legible(f"{driver.name} {driver.level}", driver.name, driver.driver_id),
            "Plate": legible(vehicle.plate_no) or legible(vehicle.vehicle_id),
            "Scene": legible(init.scene.scene_name, init.scene.scene_file),
        }
        facts = {name: value for name, value in facts.items() if value}
        self._names = ("Time", "Heading", "Position", *(("GPS",) if has_gps else ()))
        self._top = 58 + _ROW * len(facts)
        self._empty = panel = Panel(_WIDTH, self._top + _ROW * len(self._names), zoom, 1)
        title = legible(session.task_name, session.task_id) or "Digital twin"
        panel.text((_LEFT, 22), title, 17, most_width=_WIDTH - 2 * _LEFT)
        for row, (name, value) in enumerate(facts.items()):
            panel.text((_LEFT, 49 + _ROW * row), name, 12, GREY)
            panel.text((_VALUE, 49 + _ROW * row), value, 14, most_width=_WIDTH - _VALUE - _LEFT)
        panel.line([(_LEFT, self._top - 15), (_WIDTH - _LEFT, self._top - 15)], 1, DIM)
        for row, name in enumerate(self._names):
            panel.text((_LEFT, self._top + _ROW * row), name, 12, GREY)

    def draw(self, frame: FrameRecord) -> Panel:
        panel = self._empty.copy()
        minutes, hundredths = divmod(round(frame.elapsed * 100), 6000)
        values = (
            f"{minutes:02}:{hundredths / 100:05.2f}   #{frame.seq}",
            f"{round(frame.euler.yaw, 1) % 360:.1f}°",
            f"E {frame.pos.x:.1f} m   N {frame.pos.z:.1f} m",
            f"{frame.gps.lat:.6f}, {frame.gps.lng:.6f}",
        )
        for row, value in enumerate(values[: len(self._names)]):
            panel.text((_VALUE, self._top + _ROW * row), value, 13, most_width=_WIDTH - _VALUE - 6)
        return panel
