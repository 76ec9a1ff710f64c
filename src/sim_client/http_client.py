"""`uavsim.client.SimClient`, where the platform's existing scripts look for it."""

from uavsim.client import SimClient

__all__ = ["SimClient"]
