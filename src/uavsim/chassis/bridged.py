"""The driver on the MCU bridge: serial bytes in, serial packets out."""

from uavsim.chassis.battery import Battery
from uavsim.chassis.driver import ChassisDriver
from uavsim.chassis.mcu.session import McuSession
from uavsim.chassis.profile import ChassisProfile


class BridgedDriver:
    """Call `receive`, then `update`, every 2 to 10 ms."""

    def __init__(self, profile: ChassisProfile, *, emulated: bool) -> None:
        self.driver = ChassisDriver(profile, emulated=emulated)
        self.session = McuSession()
        self.battery = Battery(profile)
        self._battery_port = profile.battery.port
        self._outputs: int | None = None  # as last written to an MCU that has stayed up

    def receive(self, data: bytes, now_s: float) -> None:
        for frame in self.session.receive(data, now_s):
            self.driver.receive(frame, now_s)
        self.battery.receive(self.session.take_serial(self._battery_port), now_s)

    def update(self, now_s: float) -> list[bytes]:
        session, driver = self.session, self.driver
        driver.link_changed(
            "" if session.ready else session.failure or "the MCU is starting", now_s
        )
        frames, urgent = driver.update(now_s)
        session.send(frames, now_s, urgent)
        if request := self.battery.request(now_s):
            session.write_serial(self._battery_port, request)
        if driver.outputs != self._outputs and (session.ready or not driver.outputs):
            session.write_outputs(driver.outputs)
            self._outputs = driver.outputs
        return session.update(now_s)
