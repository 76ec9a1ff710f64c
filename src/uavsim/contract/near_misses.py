"""Unknown fields pass, but not those whose loss would run another model or build another track."""

from collections.abc import Collection, Iterable

from uavsim.errors import InputError, quoted
from uavsim.params import folded

_TRACK = ("track", "trackid", "trackname", "selectedtrackid", "scene", "sceneid", "scenario")
_MODEL = ("model", "modelname", "modelversion", "name", "version", "policy", "policyid")
_OTHER_NAMES = {"selectedTrackId": _TRACK, "trackId": _TRACK, "modelId": _MODEL}
_CURES = {"modelId": ", which takes an id, a name or name:version"}


def refuse_near_misses(unknown: Iterable[str], fields: Collection[str]) -> None:
    """`unknown` are a request's keys that are none of its `fields`."""
    meant = {name: field for field in fields for name in _OTHER_NAMES.get(field, ())}
    meant |= {folded(field): field for field in fields}
    for key in unknown:
        if field := meant.get(folded(key)):
            raise InputError(
                f"{quoted(key)} is no field here. Send {field}{_CURES.get(field, '')}."
            )
