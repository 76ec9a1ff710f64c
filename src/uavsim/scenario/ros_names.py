"""Agent ids as they appear in topics and frames."""

import re
from collections.abc import Sequence

MAP_FRAME = "map"


def _legal(agent_id: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", agent_id).strip("_")
    return name if name[:1].isalpha() else f"agent_{name}".rstrip("_")


def ros_names(agent_ids: Sequence[str]) -> list[str]:
    """`agent-2` is `agent_2` and `100` is `agent_100`. A taken name gains `_2`, `_3` and so on."""
    taken = {agent_id for agent_id in agent_ids if _legal(agent_id) == agent_id}
    names = []
    for agent_id in agent_ids:
        name = stem = _legal(agent_id)
        number = 1
        while stem != agent_id and name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        names.append(name)
    return names
