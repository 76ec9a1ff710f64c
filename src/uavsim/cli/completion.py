"""What the shell offers on Tab. It runs at each key press, so it imports nothing heavy."""

import glob

from uavsim.paths import config_dir


def scenario_names(incomplete: str) -> list[str]:
    """Shipped names and scenario files. With none, the shell offers its own paths."""
    shipped = (path.stem for path in (config_dir() / "scenarios").glob("*.yaml"))
    files = glob.glob(glob.escape(incomplete) + "*")  # noqa: PTH207  # it keeps a leading ./
    return [
        *sorted(name for name in shipped if name.startswith(incomplete)),
        *sorted(file for file in files if file.lower().endswith((".yaml", ".yml", ".json"))),
    ]
