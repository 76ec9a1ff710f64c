"""`rusim inspect` for files: robots, Gazebo worlds, and the scenarios that name them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from uavsim.cli.output import plain, print_json
from uavsim.errors import InputError
from uavsim.importers.resources import Resources
from uavsim.importers.robots.reading import read_robot
from uavsim.importers.robots.report import robot_report
from uavsim.importers.sdf_models import model_file
from uavsim.importers.sdf_worlds import read_world
from uavsim.importers.xml_files import allowing_xacro, read_xml
from uavsim.scenario.format.loader import load_trusted_scenario

_SCENARIO_SUFFIXES = (".yaml", ".yml", ".json")


def inspect_files(words: Sequence[str], folders: Sequence[Path], as_json: bool) -> None:
    """`words` are one file or a robot's two, and xacro's arguments as `NAME:=VALUE`."""
    arguments = dict(word.split(":=", 1) for word in words[1:] if ":=" in word)
    files = [Path(words[0]), *(Path(word) for word in words[1:] if ":=" not in word)]
    if files[0].suffix.lower() not in _SCENARIO_SUFFIXES:
        with allowing_xacro():
            reports = [_report(files, arguments, folders)]
    elif len(words) > 1 or folders:
        raise InputError("a scenario is inspected alone; it has xacroArgs and resourcePaths")
    else:
        scenario = load_trusted_scenario(words[0])
        reports = scenario.reports or [[f"{files[0]} names no robot file and no Gazebo world"]]
        told = {line.strip() for lines in reports for line in lines}
        if warnings := [f"  {line}" for line in scenario.warnings if line not in told]:
            reports = [*reports, [f"Scenario {files[0]}", "Warnings:", *warnings]]
    if as_json:
        print_json(reports)
    else:
        print("\n\n".join("\n".join(map(plain, lines)) for lines in reports))


def _report(files: list[Path], arguments: Mapping[str, str], folders: Sequence[Path]) -> list[str]:
    if len(files) == 1:
        file = model_file(files[0], Resources(files[0], folders)) or files[0]
        root = read_xml(file, Resources(file, folders), arguments)
        tags = {element.tag for element in root.walk()}
        if root.tag == "sdf" and ("world" in tags or tags.isdisjoint(("plugin", "joint"))):
            return read_world(file, arguments, folders).report()
    return robot_report(read_robot(files, arguments, folders))
