"""A program that builds a draft's scene. It takes the draft's path, and its text as its input.

Its last line of output is JSON: the error, or a blank, and the warnings.
"""

import contextlib
import json
import os
import sys
from pathlib import Path

from uavsim.errors import UavsimError
from uavsim.operator.scenarios.drafts import Draft
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.runtime.context import RemoteTransport
from uavsim.scenario.runtime.core import Runtime


def _outcome(draft: Draft) -> tuple[str, list[str]]:
    try:
        scenario = draft.scenario()
        transport = RemoteTransport() if scenario.config.controllers else None
        with contextlib.closing(Runtime(installed_catalog(), transport=transport)) as runtime:
            scenario.start(runtime)
    except UavsimError as error:
        # Only the runtime knows the services that it was started with.
        return ("", [str(error)]) if "unknown service " in str(error) else (str(error), [])
    return "", []


if __name__ == "__main__":
    os.nice(10)
    outcome = _outcome(Draft(Path(sys.argv[1]), sys.stdin.buffer.read().decode()))
    print("\n" + json.dumps(outcome))
