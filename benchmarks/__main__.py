"""The command line."""

import argparse
import sys
import time

from benchmarks import needs, page
from benchmarks.brief import IS_BRIEF
from benchmarks.errors import BenchmarkError
from benchmarks.rows import ROWS
from uavsim.scenario.runtime.warm_up import warm_up


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure uavsim beside its peers. A full run rewrites the manual's table.",
    )
    parser.add_argument("rows", nargs="*", help=f"print only these: {', '.join(ROWS)}")
    parser.add_argument("--write", action="store_true", help="put those rows in the table too")
    parser.add_argument("--seconds", type=int, help="a shorter or longer run of twin or showcase")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]!r}; there are {', '.join(ROWS)}")
    has_long = any(ROWS[name].is_long for name in arguments.rows)
    if arguments.seconds is not None and (arguments.seconds < 5 or arguments.write or not has_long):
        parser.error("--seconds is at least 5, needs twin or showcase, and cannot go with --write")
    return arguments


def _check_needs(names: list[str]) -> None:
    if sys.platform != "linux":
        raise BenchmarkError("pinning cores and reading memory need Linux")
    wanted = dict.fromkeys(need for name in names for need in ROWS[name].needs)
    if missing := [str(need) for need in wanted if not need.is_met()]:
        raise BenchmarkError("\n       ".join(missing))
    if not needs.ROS.is_met():
        print(f"The graph is skipped. {needs.ROS}")


def main() -> None:
    arguments = _arguments()
    names = arguments.rows or [name for name, row in ROWS.items() if not row.is_long]
    _check_needs(names)
    warm_up()
    results, start_s = [], time.monotonic()
    for number, name in enumerate(names, 1):
        print(f"[{number}/{len(names)}, {time.monotonic() - start_s:.0f} s] {name}")
        seconds = [arguments.seconds] if arguments.seconds and ROWS[name].is_long else []
        for result in ROWS[name].measure(*seconds):
            print("  " + " | ".join(filter(None, result.cells())))
            results.append(result)
    print(f"\n{page.table(results)}\nThat took {time.monotonic() - start_s:.0f} s.")
    if (arguments.write or not arguments.rows) and not IS_BRIEF:
        page.update(results) if arguments.rows else page.rewrite(
            results, kept=("Twin, ", "Showcase, ")
        )
        print(f"Wrote {page.PAGE}")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
