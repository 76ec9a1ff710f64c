"""What a probe found."""

from dataclasses import dataclass, field


@dataclass
class ProbeReport:
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what is missing, or unlike the profile

    def add(self, subject: str, finding: str) -> None:
        self.lines.append(f"{subject:<32} {finding}")
