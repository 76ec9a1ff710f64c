"""What an operator works with: sessions, logs and demos."""

from uavsim.operator.services import Operator

__all__ = ["Operator"]
