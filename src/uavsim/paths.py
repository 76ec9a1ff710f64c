"""Where uavsim finds its shipped files and keeps its cache."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def config_dir() -> Path:
    """The shipped `config/`: inside the package in a wheel, beside `src/` in a checkout."""
    packaged = _PACKAGE / "config"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / "config"


def _user_home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # no HOME and no passwd entry; Docker gives such a user the root too
        return Path("/")


def cache_dir() -> Path:
    """Compiled kernels. Safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or _user_home() / ".cache") / "uavsim"


def home_dir() -> Path:
    """What users store: models, logs and recordings."""
    return Path(os.environ.get("RUSIM_HOME") or _user_home() / ".rusim").expanduser().absolute()


def user_folder() -> Path:
    """Of the user's own scenarios."""
    named = os.environ.get("SCENARIOS_DIR")
    return Path(named).expanduser().absolute() if named else home_dir() / "scenarios"
