"""Write limits.md from limits.template and the constants that it names: `make docs`."""

import pkgutil
import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/reference/limits.md"
UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "bytes"))


def _figure(placeholder):
    value = pkgutil.resolve_name(placeholder[1])
    if placeholder[2]:
        size, unit = next(one for one in UNITS if value % one[0] == 0)
        return f"{value // size:,} {unit}"
    return f"{value:,.12g}"


def page():
    template = Path(__file__).with_name("limits.template").read_text(encoding="utf-8")
    return re.sub(r"\{([\w.]+:[\w.]+)(\|bytes)?\}", _figure, template)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
