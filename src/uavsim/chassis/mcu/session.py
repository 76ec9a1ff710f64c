"""The host's side of the bridge. It is handed bytes and the time, and returns bytes."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Packet, Parser, encode
from uavsim.chassis.mcu.peripherals import Peripherals
from uavsim.chassis.mcu.protocol import CAN_PORT, PORT_DATA, REPLY, STATE, WRITE_PORT, Error
from uavsim.chassis.mcu.startup import FATAL_ERROR, REBOOTED, Startup

PACKETS_PER_S = 490  # with a full burst on top, still under 500 in any second
BURST_PACKETS = 8
MOST_IN_FLIGHT = protocol.QUEUE_SLOTS - 4  # the other slots are kept for a stop
MOST_WAIT_S = 0.1  # a frame that has queued this long is not sent
MOST_QUEUED = BURST_PACKETS + round(PACKETS_PER_S * MOST_WAIT_S)

PROBE_S = 0.015  # a quiet MCU is asked for its state
PROBE_AGAIN_S = 0.009  # soon enough that a loss each way is not silence
REPLY_TIMEOUT_S = 0.044
SILENCE_S = 0.059  # just short of six 10 ms calls, so that rounding never makes it seven
STARTUP_SILENCE_S = 0.5
MOST_LOST_IN_A_ROW = 2
RECOVERY_S = 0.2  # a failure stands this long after its last sign, so no caller misses it
LONGEST_STEP_S = 0.02  # a longer pause is the host's own, and does not count against the MCU

SILENT = "silence: the MCU does not answer"
REOPENED = "the serial port was reopened"
BUS_OFF = "CAN send failed: bus-off, or no device acknowledges"
QUEUE_FULL = "the MCU's CAN queue is full"
UNACKNOWLEDGED = "the MCU's CAN queue is full or stuck: frames are not acknowledged"
BACKED_UP = "the host's CAN queue is full: more is sent than the bridge carries"

_WRITE_FAILURES: dict[int, str] = {Error.CAN_SEND_FAILED: BUS_OFF, Error.CAN_QUEUE_FULL: QUEUE_FULL}


class McuCounters(NamedTuple):
    """Totals of a session's traffic and failures."""

    packets_sent: int
    packets_received: int
    corrupt_frames: int  # from the MCU. One that is damaged on its way there is a time-out
    skipped_bytes: int
    timeouts: int
    unmatched_replies: int  # late, repeated or never asked for
    refusals: int  # replies that carry an error
    dropped_frames: int  # CAN frames that were never sent
    failures: int
    restarts: int  # recoveries from a failure
    resets: int  # of the MCU, the first included


class _Request(NamedTuple):
    command: int
    body: bytes
    deadline_s: float


class McuSession:
    """The host's side of the MCU's serial protocol, which carries CAN frames.

    Call `receive` with whatever was read, then `update`, every 2 to 10 ms.
    """

    def __init__(self) -> None:
        self.ready = False
        self.failure = ""  # empty when healthy, and during a first start-up that goes well
        self._parser = Parser()
        self._startup = Startup()
        self._peripherals = Peripherals()
        self._counts = dict.fromkeys(McuCounters._fields, 0)
        self._queue: deque[tuple[CanFrame, float]] = deque()
        self._stop: set[CanFrame] = set()  # the urgent frames that are not yet acknowledged
        self._urgent: deque[CanFrame] = deque()  # those of them whose turn has come
        self._in_flight: dict[int, tuple[CanFrame, float]] = {}  # by sequence, with its deadline
        self._requests: dict[int, _Request] = {}
        self._sequence = 0
        self._allowance = float(BURST_PACKETS)
        self._lost_in_a_row = 0
        self._excused_sequence = 0  # a loss up to this one says nothing about the bus now
        self._updated_s = math.inf
        self._awake_s = 0.0  # time without the host's pauses; the three below are on it too
        self._answered_s = 0.0
        self._probed_s = 0.0
        self._failed_s = -math.inf

    @property
    def counters(self) -> McuCounters:
        """The totals so far."""
        return McuCounters(**self._counts)._replace(
            corrupt_frames=self._counts["corrupt_frames"] + self._parser.corrupt_frames,
            skipped_bytes=self._parser.skipped_bytes,
            resets=self._startup.resets,
        )

    @property
    def inputs(self) -> int:
        """The digital inputs as last read, five times a second. 0 until then."""
        return self._peripherals.inputs

    @property
    def queued(self) -> int:
        """How many CAN frames wait for their turn."""
        return len(self._queue) + len(self._urgent)

    @property
    def in_flight(self) -> int:
        """How many CAN frames wait for the MCU's acknowledgement."""
        return len(self._in_flight)

    @property
    def is_drained(self) -> bool:
        """Whether the MCU has acknowledged every CAN frame, and the outputs."""
        return not (self.queued or self.in_flight or self._peripherals.outputs_unwritten)

    def send(self, frames: Iterable[CanFrame], now_s: float, urgent: bool = False) -> None:
        """Queue frames. Ordinary ones are sent once, and dropped unless the session is ready.

        Urgent ones replace everything queued and are repeated until acknowledged, through any
        failure. So they must be safe to hear twice, in any order, and late: a stop is.
        """
        frames = list(frames)
        for frame in frames:
            protocol.check_can(frame)
        if urgent:
            self.discard_queued()
            self._stop = set(frames)
            # Those already waiting keep their turn, or a repeated stop never reaches its end.
            waiting = [frame for frame in self._urgent if frame in self._stop]
            self._urgent = deque(dict.fromkeys(waiting + frames))
        elif self.ready:
            self._queue.extend([(frame, now_s) for frame in frames])
            if len(self._queue) > MOST_QUEUED:
                self._fail(BACKED_UP)
        else:
            self._counts["dropped_frames"] += len(frames)

    def discard_queued(self) -> None:
        """Drop the ordinary frames that have not left yet."""
        self._counts["dropped_frames"] += len(self._queue)
        self._queue.clear()

    def write_serial(self, port: int, data: bytes) -> bool:
        """Queue data for a serial port. False if not ready, or if the port is backed up."""
        self._peripherals.check_serial(port, data)
        return self.ready and self._peripherals.write_serial(port, data)

    def take_serial(self, port: int) -> bytes:
        """What the port has received since the last call."""
        return self._peripherals.take_serial(port)

    def write_outputs(self, bits: int) -> None:
        """Set the digital outputs. It repeats until acknowledged, but not after a reboot."""
        self._peripherals.write_outputs(bits)

    def restart(self, now_s: float) -> None:
        """Start over on a reopened port. An MCU that still runs with our ports is not reset."""
        self._parser.discard_unfinished()
        for frame, _deadline_s in self._in_flight.values():
            self._repeat_if_urgent(frame)
        for request in self._requests.values():
            self._peripherals.settle(request.command, request.body, None)
        self._in_flight.clear()
        self._requests.clear()
        self._updated_s = now_s
        self._answered_s = self._awake_s
        self._startup.ask_again()
        if self._counts["packets_sent"]:
            self._fail(REOPENED)

    def receive(self, data: bytes, now_s: float) -> list[CanFrame]:
        """The CAN frames in what was read from the port."""
        if not data:
            return []
        frames = []
        packets = self._parser.feed(data)
        self._counts["packets_received"] += len(packets)
        for packet in packets:
            command, sequence, _timestamp_ms, error, body = packet
            if command == PORT_DATA:
                if body and body[0] == CAN_PORT and (frame := protocol.decode_can(body)):
                    frames.append(frame)
                else:
                    self._hear_other_data(body)
            elif command == WRITE_PORT | REPLY and sequence in self._in_flight:
                self._hear_acknowledgement(sequence, error)
            elif command == protocol.FATAL:
                self._startup.reset()
                self._fail(FATAL_ERROR)
            else:
                self._hear_reply(packet, now_s)
        return frames

    def update(self, now_s: float) -> list[bytes]:
        """The packets to write now, each in one call."""
        elapsed_s = max(now_s - self._updated_s, 0.0)
        self._updated_s = now_s
        self._awake_s += min(elapsed_s, LONGEST_STEP_S)
        self._allowance = min(self._allowance + elapsed_s * PACKETS_PER_S, BURST_PACKETS)
        self._expire()
        self._judge(now_s)
        packets: list[bytes] = []
        if self._allowance >= 1 and (request := self._link_request(now_s)):
            packets.append(self._ask(*request, now_s))
        # After silence it may have rebooted, and must not be handed the outputs from before.
        answering = self._startup.running and self._awake_s - self._answered_s < SILENCE_S
        # A stop that a dead bus keeps refusing must leave a packet for the digital outputs.
        spared = int(answering and self._peripherals.outputs_due)
        while self._urgent and self._startup.may_be_running and self._allowance >= 1 + spared:
            if len(self._in_flight) >= protocol.QUEUE_SLOTS:
                break
            packets.append(self._transmit(self._urgent.popleft(), now_s))
        if answering:
            while self._allowance >= 1 and (request := self._peripherals.request(now_s)):
                packets.append(self._ask(*request, now_s))
            while self._queue and self._allowance >= 1 and len(self._in_flight) < MOST_IN_FLIGHT:
                packets.append(self._transmit(self._queue.popleft()[0], now_s))
        self._counts["packets_sent"] += len(packets)
        return packets

    def _link_request(self, now_s: float) -> tuple[int, bytes] | None:
        if not self._startup.running:
            return self._startup.request(now_s)
        if self._awake_s < max(self._answered_s + PROBE_S, self._probed_s + PROBE_AGAIN_S):
            return None
        self._probed_s = self._awake_s
        return STATE, b""

    def _transmit(self, frame: CanFrame, now_s: float) -> bytes:
        packet = self._number(WRITE_PORT, protocol.encode_can(frame), now_s)
        self._in_flight[self._sequence] = frame, self._awake_s + REPLY_TIMEOUT_S
        return packet

    def _ask(self, command: int, body: bytes, now_s: float) -> bytes:
        packet = self._number(command, body, now_s)
        timeout_s = REPLY_TIMEOUT_S if self._startup.running else STARTUP_SILENCE_S
        if command == WRITE_PORT:  # acknowledged only once its last byte is out
            timeout_s += len(body) * protocol.SERIAL_BITS_PER_BYTE / protocol.SERIAL_BAUD
        self._requests[self._sequence] = _Request(command, body, self._awake_s + timeout_s)
        return packet

    def _number(self, command: int, body: bytes, now_s: float) -> bytes:
        self._allowance -= 1
        self._sequence += 1
        if self._sequence > 0xFFFFFFFF:  # after 100 days; 0 is for unsolicited packets
            self._sequence, self._excused_sequence = 1, 0
        return encode(command, self._sequence, int(now_s * 1000), 0, body)

    def _hear_other_data(self, body: bytes) -> None:
        data = protocol.decode_port_data(body)
        if data is None or body[0] == CAN_PORT:
            self._counts["corrupt_frames"] += 1
        elif body[0] in protocol.SERIAL_PORTS:  # which leaves out echoes
            self._peripherals.hear_serial(body[0], data)

    def _hear_acknowledgement(self, sequence: int, error: int) -> None:
        self._answered_s = self._awake_s
        frame, _deadline_s = self._in_flight.pop(sequence)
        if not error:
            self._lost_in_a_row, self._excused_sequence = 0, sequence
            self._stop.discard(frame)
            return
        self._counts["refusals"] += 1
        self._repeat_if_urgent(frame)
        if error in (Error.NOT_RUNNING, Error.NOT_CONFIGURED):
            if failure := self._startup.hear_not_running():
                self._fail(failure)
        else:
            reason = f"the MCU refused a CAN frame: {protocol.describe(error)}"
            self._fail(_WRITE_FAILURES.get(error, reason))

    def _hear_reply(self, reply: Packet, now_s: float) -> None:
        request = self._requests.get(reply.sequence)
        if request is None or reply.command != request.command | REPLY:
            self._counts["unmatched_replies"] += 1
            return
        del self._requests[reply.sequence]
        self._answered_s = self._awake_s
        self._counts["refusals"] += bool(reply.error)
        if request.command in Peripherals.COMMANDS:
            self._peripherals.settle(request.command, request.body, reply)
        elif failure := self._startup.hear(request.command, reply, now_s):
            self._fail(failure)

    def _expire(self) -> None:
        while self._in_flight:
            sequence = next(iter(self._in_flight))  # the oldest
            frame, deadline_s = self._in_flight[sequence]
            if deadline_s > self._awake_s:
                break
            del self._in_flight[sequence]
            self._counts["timeouts"] += 1
            self._repeat_if_urgent(frame)
            self._lost_in_a_row += sequence > self._excused_sequence
            answering = self._awake_s - self._answered_s < 2 * PROBE_S  # or it is silence
            if self._lost_in_a_row > MOST_LOST_IN_A_ROW and answering and self._startup.running:
                self._fail(UNACKNOWLEDGED)
        for sequence, request in list(self._requests.items()):
            if request.deadline_s <= self._awake_s:
                del self._requests[sequence]
                self._counts["timeouts"] += 1
                self._peripherals.settle(request.command, request.body, None)

    def _repeat_if_urgent(self, frame: CanFrame) -> None:
        if frame in self._stop and frame not in self._urgent:
            self._urgent.append(frame)

    def _judge(self, now_s: float) -> None:
        running = self._startup.running
        if now_s < self._startup.quiet_until_s:
            self._answered_s = self._awake_s
        if self._awake_s - self._answered_s >= (SILENCE_S if running else STARTUP_SILENCE_S):
            self._fail(SILENT)
        elif self._queue and now_s - self._queue[0][1] > MOST_WAIT_S:
            self._fail(BACKED_UP)
        elif running and not self.ready and self._awake_s - self._failed_s >= RECOVERY_S:
            self._counts["restarts"] += bool(self.failure)
            self.ready, self.failure = True, ""
            self._lost_in_a_row = 0

    def _fail(self, cause: str) -> None:
        self._counts["failures"] += not self.failure
        self.ready, self.failure = False, cause
        self._failed_s = self._awake_s
        self.discard_queued()
        self._peripherals.discard_serial()
        if cause in (SILENT, REBOOTED, FATAL_ERROR):
            self._lost_in_a_row, self._excused_sequence = 0, self._sequence
        if cause in (REBOOTED, FATAL_ERROR):
            self._peripherals.discard_outputs()
