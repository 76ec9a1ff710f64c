"""Brings the MCU from any state to running with our ports, and notices when it leaves that."""

import math

from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Packet
from uavsim.chassis.mcu.protocol import CONFIGURE, RESET, START, STATE, Error

BOOT_WAIT_S = 0.5  # the MCU reboots 200 ms after it acknowledges a reset
RETRY_S = 0.1
REBOOTED = "the MCU rebooted"
FATAL_ERROR = "the MCU reported a fatal error"

_HARMLESS = {
    CONFIGURE: (0, Error.ALREADY_CONFIGURED, Error.ALREADY_RUNNING),
    START: (0, Error.ALREADY_RUNNING, Error.UNKNOWN_COMMAND),  # the older firmware has no Start
}


class Startup:
    """Each step follows from the state that the MCU reports, so any packet may be lost."""

    def __init__(self) -> None:
        self.running = False
        self.may_be_running = True  # until the MCU itself says that it is not
        self.resets = 0
        self.quiet_until_s = -math.inf  # no reply is expected before this
        self._next = RESET  # the ports cannot be read back, so another host's are not trusted
        self._due_s = -math.inf
        self._configured_by_us = False
        self._has_run = False  # since the last boot that we know of

    def request(self, now_s: float) -> tuple[int, bytes] | None:
        """The command and body to send now, if any. Only while not running."""
        if now_s < self._due_s:
            return None
        command = self._next
        self._due_s = now_s + RETRY_S
        if command != RESET:
            self._next = STATE
        if command == CONFIGURE:
            self._configured_by_us = True
            return command, protocol.encode_ports(protocol.PORTS)
        return command, b""

    def hear(self, command: int, reply: Packet, now_s: float) -> str:
        """Take the reply to a Reset, Configure, Start or State. Returns the failure it shows."""
        if reply.error not in _HARMLESS.get(command, (0,)):
            step = {RESET: "reset", CONFIGURE: "configure its ports", START: "start"}
            reason = protocol.describe(reply.error)
            return f"the MCU refused to {step.get(command, 'give its state')}: {reason}"
        if command == RESET:
            self.resets += 1
            self._configured_by_us = self._has_run = False
            self._step(STATE)
            self._due_s = self.quiet_until_s = now_s + BOOT_WAIT_S
        elif self._next == RESET:
            pass  # an answer from before the decision to reset
        elif command == STATE:
            return self._follow(reply.body, now_s)
        elif not self.running:
            self._step(START if command == CONFIGURE else STATE)
        return ""

    def ask_again(self) -> None:
        """The MCU's state is in doubt."""
        self._step(RESET if self._next == RESET else STATE)

    def hear_not_running(self) -> str:
        """A write was refused for that reason. Returns the failure it shows."""
        if self.may_be_running:
            self.may_be_running = False
            self.ask_again()
        return REBOOTED if self._has_run else ""

    def reset(self) -> None:
        self._step(RESET)

    def _follow(self, state: bytes, now_s: float) -> str:
        if len(state) < 4:
            return "the MCU's state is malformed"
        run, configured, _programmed, mode = state[:4]
        self.may_be_running = run != protocol.IDLE
        if run == protocol.FAILED:
            self.reset()
            return FATAL_ERROR
        if mode != protocol.BRIDGE_MODE:
            self.reset()
            return "the MCU runs a program of its own, not the bridge"
        if (configured or run == protocol.RUNNING) and not self._configured_by_us:
            self.reset()
        elif run == protocol.RUNNING:  # the older firmware leaves `configured` at 0
            self.running = self._has_run = True
        elif configured:
            self._next, self.running = START, False
        else:
            rebooted, self._has_run = self._has_run, False
            self._step(CONFIGURE)
            if self._configured_by_us and not rebooted:
                self._due_s = now_s + RETRY_S  # the last attempt failed
            return REBOOTED if rebooted else ""
        return ""

    def _step(self, command: int) -> None:
        self.running = False
        self._next = command
        self._due_s = self.quiet_until_s
