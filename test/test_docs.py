import re
import runpy

import pytest

from support.processes import ROOT
from uavsim.sim.catalog import Catalog

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", ["parameters", "limits"])
def test_a_generated_page_is_current(name):
    generator = runpy.run_path(str(ROOT / f"tools/make_{name}.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_every_page_is_linked():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES[1:]) - linked == set()


def test_the_gallery_shows_every_track_and_vehicle():
    catalog, gallery = Catalog(), (ROOT / "docs/reference/gallery.md").read_text(encoding="utf-8")
    assert [
        name for name in (*catalog.tracks, *catalog.vehicles) if f"images/{name}.jpg" not in gallery
    ] == []


@pytest.mark.parametrize(("page", "prints"), [("guides/learning/learning.md", "(64, 84, 84, 3)")])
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
