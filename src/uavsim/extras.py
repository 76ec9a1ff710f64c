"""How a user gets an optional part of uavsim."""

import shlex
import sys


def install_command(extra: str) -> str:
    """The command that adds an extra to this installation, from any folder.

    It names this Python, whose pip takes the extra's packages from the installed uavsim. Another
    pip would look for uavsim on PyPI, where it is not published.
    """
    return f"{shlex.quote(sys.executable)} -m pip install 'uavsim[{extra}]'"
