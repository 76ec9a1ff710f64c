"""Which optional signals a car sends. One that is left out reads as "off", and is no mistake."""

from typing import NamedTuple

from uavsim.twin.messages import DriveData


class Signals(NamedTuple):
    indicator: bool = False
    seatbelt: bool = False

    @classmethod
    def of(cls, drive: DriveData) -> "Signals":
        """Of a sample as it was received. One that is read from a recording has every field."""
        return cls(
            "turn" in drive.lights.model_fields_set, "seatbelt" in drive.misc.model_fields_set
        )
