"""The MCU bridge as the python-can interface `uavsim_mcu`."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable

import can
from can.typechecking import CanFilters

from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu.protocol import CAN_BIT_RATE
from uavsim.chassis.mcu.session import McuSession
from uavsim.errors import UnavailableError
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.serial_port import SerialPort

PUMP_PERIOD_S = 0.002
REOPEN_PERIOD_S = 0.25
DRAIN_S = 0.5
MOST_QUEUED = 12  # `send` waits beyond this, well before the session would call it a backlog
MOST_UNREAD = 10_000  # the oldest go first

_log = logging.getLogger(__name__)


class McuBus(can.BusABC):
    """A python-can bus through the MCU bridge.

    Opening resets the MCU and returns once it runs. After a failure it reconnects by itself. A
    thread works the port, so hold `lock` while using `session`.
    """

    def __init__(
        self,
        channel: str,
        can_filters: CanFilters | None = None,
        bitrate: int | None = None,
        fd: bool = False,
        startup_timeout_s: float = 3.0,
        **kwargs: object,
    ) -> None:
        if fd or bitrate not in (None, CAN_BIT_RATE):
            raise ValueError(f"the bridge runs classic CAN at {CAN_BIT_RATE} bit/s")
        self.channel_info = f"MCU bridge on {channel}"
        self.session = McuSession()
        self.lock = threading.Condition()  # notified after every turn of the pump
        self._channel = channel
        self._unread: deque[can.Message] = deque(maxlen=MOST_UNREAD)
        self._port_failure = ""
        self._reported_failure = ""
        self._closing = threading.Event()
        try:
            port = SerialPort(channel)
        except UnavailableError as error:
            raise can.CanInitializationError(str(error)) from None
        self._thread = threading.Thread(target=self._run, args=[port], name="mcu-bus", daemon=True)
        self._thread.start()
        try:
            self._await_startup(startup_timeout_s)
            super().__init__(channel, can_filters, **kwargs)
        except BaseException:
            self._stop_thread()
            raise

    @property
    def failure(self) -> str:
        """Why nothing can be sent now. Empty when healthy."""
        with self.lock:
            if self._closing.is_set():
                return "the bus is shut down"
            return self._port_failure or self.session.failure

    @property
    def state(self) -> can.BusState:
        """`ACTIVE`, or `ERROR` while there is a `failure`. It cannot be set."""
        return can.BusState.ERROR if self.failure else can.BusState.ACTIVE

    @state.setter
    def state(self, new_state: can.BusState) -> None:
        raise NotImplementedError("the bridge's state cannot be set")

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        """Queue a frame, waiting up to `timeout` for room."""
        frame = _carried(msg)
        with self.lock:
            if not self.lock.wait_for(lambda: self.failure or self._has_room(), timeout):
                raise can.CanTimeoutError("the bridge's queue had no room in time")
            if self.failure:
                raise can.CanOperationError(self.failure)
            self.session.send([frame], time.monotonic())

    def send_urgent(self, messages: Iterable[can.Message]) -> None:
        """Send a stop. It replaces everything queued, and repeats until the MCU has sent it."""
        frames = [_carried(message) for message in messages]
        with self.lock:
            if self._closing.is_set():
                raise can.CanOperationError(self.failure)
            self.session.send(frames, time.monotonic(), urgent=True)

    def flush_tx_buffer(self) -> None:
        """Drop the ordinary frames that have not left yet."""
        with self.lock:
            self.session.discard_queued()

    def shutdown(self) -> None:
        """Close the bus, once what is queued has gone out: that is often a stop."""
        super().shutdown()
        with self.lock:
            self.lock.wait_for(lambda: self._closing.is_set() or self.session.is_drained, DRAIN_S)
        self._stop_thread()

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        with self.lock:
            if not self.lock.wait_for(lambda: self._unread or self._is_cut_off(), timeout):
                return None, False
            if not self._unread:
                raise can.CanOperationError(self.failure)
            return self._unread.popleft(), False

    def _has_room(self) -> bool:
        return self.session.ready and self.session.queued < MOST_QUEUED

    def _is_cut_off(self) -> bool:
        return bool(self._port_failure) or self._closing.is_set()

    def _await_startup(self, timeout_s: float) -> None:
        with self.lock:
            self.lock.wait_for(lambda: self.session.ready or self._port_failure, timeout_s)
            if not self.session.ready:
                cause = self.failure or "the MCU did not start in time"
                raise can.CanInitializationError(f"{self.channel_info}: {cause}")

    def _stop_thread(self) -> None:
        with self.lock:
            self._closing.set()
            self.lock.notify_all()
        if self._thread is not threading.current_thread():
            self._thread.join()

    def _run(self, first_port: SerialPort) -> None:
        port: SerialPort | None = first_port
        while port:
            with port:
                try:
                    while not self._closing.wait(PUMP_PERIOD_S):
                        self._pump(port)
                except UnavailableError as error:
                    with self.lock:
                        self._port_failure = str(error)
                        self.session.restart(time.monotonic())  # so that it is no longer ready
                        self.lock.notify_all()
            port = self._reopen()

    def _reopen(self) -> SerialPort | None:
        while not self._closing.wait(REOPEN_PERIOD_S):
            try:
                port = SerialPort(self._channel)
            except UnavailableError as error:
                _log.debug("%s", error)
                continue
            with self.lock:
                self._port_failure = ""
            return port
        return None

    def _pump(self, port: SerialPort) -> None:
        data = port.read()
        with self.lock:
            now_s, timestamp_s = time.monotonic(), time.time()
            for frame in self.session.receive(data, now_s):
                self._unread.append(to_message(frame, timestamp_s, self._channel))
            packets = self.session.update(now_s)
            self._report_failure(timestamp_s)
            self.lock.notify_all()
        for packet in packets:
            port.write(packet)

    def _report_failure(self, timestamp_s: float) -> None:
        """As an error frame, like other adapters, so that a logger records it and carries on."""
        failure = self.session.failure
        if failure and failure != self._reported_failure:
            _log.warning("%s: %s", self.channel_info, failure)
            self._unread.append(
                can.Message(timestamp_s, is_error_frame=True, channel=self._channel)
            )
        self._reported_failure = failure


def _carried(message: can.Message) -> CanFrame:
    frame = to_frame(message)
    if frame is None:
        raise can.CanOperationError("the bridge carries only classic frames with 11-bit ids")
    return frame
