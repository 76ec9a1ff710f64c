"""What an import has to tell besides its result."""

from dataclasses import dataclass, field

from uavsim.importers.elements import Element


@dataclass
class Notes:
    """Each line starts with its file, and is kept once."""

    warnings: list[str] = field(default_factory=list)  # the user may want to mend these
    left_out: list[str] = field(default_factory=list)  # these are not simulated
    _told: set[tuple[str, str]] = field(default_factory=set)

    def warn(self, line: str) -> None:
        if self._is_new("warning", line):
            self.warnings.append(line)

    def leave_out(self, element: Element, reason: str, *, warns: bool = False) -> None:
        """With `warns` it is a warning too, for what a user would miss."""
        if self._is_new("left out", line := element.located(reason)):
            self.left_out.append(line)
        if warns:
            self.warn(line)

    def _is_new(self, kind: str, line: str) -> bool:
        is_new = (kind, line) not in self._told
        self._told.add((kind, line))
        return is_new
