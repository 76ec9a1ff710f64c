"""The shipped chassis profile, and variations of it."""

from uavsim.chassis.profile import ChassisProfile
from uavsim.chassis.profile_files import load_profile

SHIPPED = load_profile()


def changed_profile(values):
    """The shipped profile, with the values at some dotted paths replaced."""
    data = SHIPPED.model_dump(mode="json")
    for path, value in values.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        part = data
        for step in steps:
            part = part[step]
        part[last] = value
    return ChassisProfile.model_validate(data)


WIRED = changed_profile({"digital.drive_enable_bits": [0]})
