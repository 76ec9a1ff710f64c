import re
import runpy

import pytest

from support.processes import ROOT
from uavsim.sim.catalog import Catalog

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_parameter_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs/make_parameters.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_gallery_shows_every_track_and_vehicle():
    catalog, gallery = Catalog(), (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    assert [
        name for name in (*catalog.tracks, *catalog.vehicles) if f"images/{name}.jpg" not in gallery
    ] == []


@pytest.mark.parametrize(("page", "prints"), [("learning.md", "(64, 84, 84, 3)")])
def test_the_python_examples_run(page, prints, capsys):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S
    )
    exec(code, {})
    assert capsys.readouterr().out.strip() == prints


def test_no_two_test_files_share_a_name():
    """ROS 2's launch_testing plugin imports each by its bare name."""
    names = [path.name for path in (ROOT / "test").rglob("test_*.py")]
    assert {name for name in names if names.count(name) > 1} == set()
