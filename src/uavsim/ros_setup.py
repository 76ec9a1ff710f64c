"""Which ROS 2 is sourced, and whether it has all that uavsim needs.

The build runs this file on ROS 2's own Python before anything is installed, so it keeps to the
standard library, and to syntax that the Python of an old release can read.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

RELEASES = ("jazzy", "lyrical")
_NAMES = " or ".join(name.title() for name in RELEASES)
MIDDLEWARES = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp")
_PROGRAMS = {
    "colcon": "python3-colcon-common-extensions",
    "cmake": "cmake",
    "c++": "build-essential",
    "setpriv": "util-linux",
}
_NEEDS = ("depend", "buildtool_depend", "exec_depend")


def release() -> str:
    return os.environ.get("ROS_DISTRO", "")


def is_too_old() -> bool:
    return bool(release()) and release() < RELEASES[0]  # they are named in alphabetical order


def release_problem() -> str:
    """One line, or nothing if the release is supported."""
    if release() in RELEASES:
        return ""
    name = f"ROS 2 {release().title()}" if release() else "This ROS 2"
    if is_too_old():
        return f"{name} is too old for uavsim. Use {_NAMES}, or do without: make run ROS=none"
    return f"{name} is not supported, and may not work. uavsim is tested on {_NAMES}."


def version_of(package: str) -> str:
    """Nothing if it is not installed."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        manifest = Path(prefix, "share", package, "package.xml")
        if manifest.exists():
            return ElementTree.parse(manifest).findtext("version", "")
    return ""


def ubuntu_name(package: str) -> str:
    return f"ros-{release()}-{package.replace('_', '-')}"


def middleware_problem() -> str:
    """One line, or nothing if the chosen middleware is installed."""
    chosen = os.environ.get("RMW_IMPLEMENTATION", "")
    if not chosen or version_of(chosen):
        return ""
    cure = f"choose {' or '.join(MIDDLEWARES)}"
    if chosen in MIDDLEWARES:
        cure = f"run: sudo apt install {ubuntu_name(chosen)}"
    return f"RMW_IMPLEMENTATION: {chosen} is not installed. Unset it, or {cure}"


def summary() -> str:
    """The release and the middleware that a node would use. It loads rclpy."""
    from rclpy.utilities import get_rmw_implementation_identifier

    middleware = get_rmw_implementation_identifier()
    return f"{release()} with rclpy {version_of('rclpy')} and {middleware} {version_of(middleware)}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part]


def _ros_packages(checkout: Path, kinds: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each with its least version. A name with a hyphen is the system's, not ROS's."""
    for folder in ("msg", "src"):
        for need in ElementTree.parse(checkout / folder / "package.xml").getroot():
            name = need.text or ""
            if need.tag in kinds and "-" not in name and not name.startswith("uavsim"):
                yield name, need.get("version_gte", "0")
    if os.environ.get("RMW_IMPLEMENTATION") in MIDDLEWARES:
        yield os.environ["RMW_IMPLEMENTATION"], "0"


def missing(checkout: Path, *, for_tests: bool = False) -> list[str]:
    """The Ubuntu packages to install or upgrade."""
    kinds = (*_NEEDS, "test_depend") if for_tests else _NEEDS
    packages = {
        ubuntu_name(name)
        for name, least in _ros_packages(checkout, kinds)
        if _numbers(version_of(name)) < _numbers(least)
    }
    packages |= {package for program, package in _PROGRAMS.items() if not shutil.which(program)}
    for module, package in (("ensurepip", "python3-venv"), ("numpy", "python3-numpy")):
        if not importlib.util.find_spec(module):
            packages.add(package)
    return sorted(packages)


def _install(packages: list[str]) -> None:
    print(f"Installing {' '.join(packages)}", flush=True)
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    for words in (["update"], ["install", "-y", "--no-install-recommends", *packages]):
        subprocess.run(["apt-get", "-qq", *words], env=environment, check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the sourced ROS 2 for a checkout.")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--tests", action="store_true", help="also what the tests need")
    parser.add_argument("--install", action="store_true", help="as root, install what is missing")
    options = parser.parse_args()
    if is_too_old():
        sys.exit(f"error: {release_problem()}")
    if release_problem():
        print(f"warning: {release_problem()}", file=sys.stderr)
    packages = missing(options.checkout, for_tests=options.tests)
    if packages and options.install and os.geteuid() == 0 and shutil.which("apt-get"):
        _install(packages)
        importlib.invalidate_caches()
        packages = missing(options.checkout, for_tests=options.tests)
    if packages:
        command = f"sudo apt update && sudo apt install {' '.join(packages)}"
        sys.exit(f"error: uavsim needs packages that are missing or too old. Run: {command}")
    if middleware_problem():
        sys.exit(f"error: {middleware_problem()}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
