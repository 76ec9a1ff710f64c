"""The libraries that only importing needs."""

import importlib
from typing import Any

from uavsim.errors import InputError
from uavsim.extras import install_command


def library(name: str) -> Any:
    """A module of the extra `import`, loaded when it is first used."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(
            f"reading this file needs {error.name or name}: {install_command('import')}"
        ) from None
