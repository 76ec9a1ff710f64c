"""`uavsim.client.SimClient`, where the platform's existing scripts look for it.

The folder has no `__init__.py`, so the platform's own `sim_client` wins wherever it is on the path.
"""

from uavsim.client import SimClient

__all__ = ["SimClient"]
