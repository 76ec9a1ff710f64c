"""The stored formats of the model registry: `model.json` and `choices.json`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from uavsim.autopilot.metadata import Compatibility
from uavsim.errors import UavsimError, UnavailableError, quoted
from uavsim.params import dotted, explain


class _Stored(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, protected_namespaces=(), defer_build=True
    )

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if there is no such file."""
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig"))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise UnavailableError(f"Cannot read {path}: {error.strerror}.") from None
        except ValidationError as error:
            problem = error.errors()[0]
            reason = f"{dotted(problem['loc'])} {explain(problem)}".strip()
        except ValueError as error:
            reason = str(error)
        raise UavsimError(
            f"{path} is damaged or of a newer format ({reason}). Repair or remove it."
        )

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True, indent=2).encode() + b"\n"


class Record(_Stored):
    format_version: Literal[1, 2]  # in 1, an input of an unknown name was fed by its place
    sequence: int  # the order of arrival from 1, whatever the clock did
    name: str
    version: str
    source: str
    created_at_utc: str
    compatibility: Compatibility


class Binding(_Stored):
    client_id: str
    runtime_mode: str
    agent_id: str  # blank: any agent that has no binding of its own
    model_id: str
    bound_at_utc: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.client_id, self.runtime_mode, self.agent_id

    @property
    def holder(self) -> str:
        """The key, in words."""
        agent = f"the agent {quoted(self.agent_id)}" if self.agent_id else "every agent"
        return f"{agent} of {quoted(self.client_id)} in {self.runtime_mode}"


class Choices(_Stored):
    """An id stays here when its model goes, so that no other model takes its place."""

    format_version: Literal[1]
    active_model_id: str = ""  # only ever what somebody activated
    first_model_id: str = ""  # active in simulation until then; blank is the record of sequence 1
    bindings: list[Binding] = []
