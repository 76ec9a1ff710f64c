"""The gear of a car that reports none. The twin takes its direction from the gear alone."""

from uavsim.twin_service.controller.fields import Drive


class Direction:
    """A negative speed or the reverse lamp means backwards. Until then, no gear is added."""

    def __init__(self) -> None:
        self._has_gear = self._is_lamp_on = False
        self._gear: int | None = None

    def given(self, drive: Drive) -> Drive:
        self._has_gear = self._has_gear or "gear" in drive
        if self._has_gear:
            return drive
        self._is_lamp_on = drive.get("lights", {}).get("reverse", self._is_lamp_on)
        if drive["speed"] < 0 or self._is_lamp_on:
            self._gear = -1
        elif drive["speed"] > 0 and self._gear:
            self._gear = 1
        return drive | {"gear": self._gear} if self._gear else drive
