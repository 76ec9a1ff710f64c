"""What an import has to tell besides its result."""

from dataclasses import dataclass, field

from uavsim.importers.elements import Element


@dataclass
class Notes:
    """Each line starts with its file, and is kept once."""

    warnings: list[str] = field(default_factory=list)  # the user may want to mend these
    left_out: list[str] = field(default_factory=list)  # these are not simulated

    def warn(self, line: str) -> None:
        if line not in self.warnings:
            self.warnings.append(line)

    def leave_out(self, element: Element, reason: str, *, warns: bool = False) -> None:
        """With `warns` it is a warning too, for what a user would miss."""
        if (line := element.located(reason)) not in self.left_out:
            self.left_out.append(line)
        if warns:
            self.warn(line)
