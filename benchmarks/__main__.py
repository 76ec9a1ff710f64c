"""The command line."""

import argparse
import sys
import time

from benchmarks import needs, page
from benchmarks.errors import BenchmarkError
from benchmarks.rows import ROWS
from uavsim.scenario.warm_up import warm_up


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Measure uavsim beside its peers. A full run rewrites docs/performance.md.",
    )
    parser.add_argument("rows", nargs="*", help=f"print only these: {', '.join(ROWS)}")
    parser.add_argument("--write", action="store_true", help="put those rows in the table too")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]!r}; there are {', '.join(ROWS)}")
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
    names = arguments.rows or list(ROWS)
    _check_needs(names)
    warm_up()
    results, start_s = [], time.monotonic()
    for number, name in enumerate(names, 1):
        print(f"[{number}/{len(names)}, {time.monotonic() - start_s:.0f} s] {name}")
        for result in ROWS[name].measure():
            print("  " + " | ".join(filter(None, result.cells())))
            results.append(result)
    print(f"\n{page.table(results)}\nThat took {time.monotonic() - start_s:.0f} s.")
    if arguments.write or not arguments.rows:
        (page.update if arguments.rows else page.rewrite)(results)
        print(f"Wrote {page.PAGE}")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
