import operator
import pkgutil
import re
import runpy
import subprocess
import sys

import pytest

from support.processes import ROOT
from uavsim.sim.catalog import Catalog


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The built manual. mkdocs.yml makes a broken link or anchor, or a stray page, an error."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder


def test_the_site_builds_and_loads_nothing_from_another_host(site):
    loaded = r"""(?:src=|<link[^>]*href=|url\(|@import )["']?(?:https?:)?//[^"')]*"""
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert [url for file in files for url in re.findall(loaded, file.read_text("utf-8"))] == []


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_the_links_of_a_page_outside_the_site_lead_somewhere(name, site):
    links = re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (ROOT / name).read_text("utf-8"))
    for target, anchor in links:
        assert (ROOT / target).exists()
        if anchor:
            page = (site / target.removeprefix("docs/")).with_suffix(".html")
            assert f'id="{anchor}"' in page.read_text("utf-8"), f"{target} has no #{anchor}"


@pytest.mark.parametrize("name", ["parameters", "limits"])
def test_a_generated_page_is_current(name):
    generator = runpy.run_path(str(ROOT / f"tools/make_{name}.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run: make docs"


def test_the_parking_classes_are_where_the_manual_says():
    page = (ROOT / "docs/compatibility.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| ([^|]+) \| `([\w/]+)\.py` \|$", page, re.M)
    assert len(rows) == page.count(".py` |") > 30
    for names, file in rows:
        module = pkgutil.resolve_name(f"uavsim.{file.replace('/', '.')}")
        for name in names.split(", "):
            assert operator.attrgetter(name.strip("`"))(module).__module__ == module.__name__


def test_the_gallery_shows_every_track_and_vehicle():
    catalog, gallery = Catalog(), (ROOT / "docs/reference/gallery.md").read_text(encoding="utf-8")
    assert [
        name for name in (*catalog.tracks, *catalog.vehicles) if f"images/{name}.jpg" not in gallery
    ] == []


@pytest.mark.parametrize(("page", "prints"), [("guides/learning/learning.md", "(64, 84, 84, 3)")])
def test_the_python_examples_run(page, prints, capsys):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S
    )
    for code in blocks:
        exec(code, {})
    assert capsys.readouterr().out.strip() == prints


def test_no_two_test_files_share_a_name():
    """ROS 2's launch_testing plugin imports each by its bare name."""
    names = [path.name for path in (ROOT / "test").rglob("test_*.py")]
    assert {name for name in names if names.count(name) > 1} == set()
