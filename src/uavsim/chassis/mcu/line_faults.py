"""Damage on one direction of the emulated serial line."""


class NoisyLine:
    """A fault strikes the next burst, and then every burst until its end."""

    def __init__(self) -> None:
        self._until_s: dict[str, float] = {}
        self._yet_to_strike: set[str] = set()

    def inject(self, fault: str, until_s: float) -> None:
        self._until_s[fault] = until_s
        self._yet_to_strike.add(fault)

    def carry(self, data: bytes, now_s: float) -> tuple[bytes, bytes]:
        """What arrives in this burst, and what in the next. Only the last frame is harmed."""
        if not (self._until_s and data):
            return data, b""
        if self._strikes("corrupt", now_s):
            at = max(len(data) - 5, 0)  # the payload's last byte, which only the CRC protects
            data = data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]
        if self._strikes("split", now_s):
            return data[:-8], data[-8:]
        return data, b""

    def _strikes(self, fault: str, now_s: float) -> bool:
        if fault in self._yet_to_strike:
            self._yet_to_strike.remove(fault)
            return True
        if now_s >= self._until_s.get(fault, now_s):
            self._until_s.pop(fault, None)
        return fault in self._until_s
