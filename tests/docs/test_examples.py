"""The README's, the docs' and examples/' code runs as written."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import langrdp

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """An empty folder with a copy of the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "work" / "examples")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path


def name(path):
    return str(path.relative_to(ROOT))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
def test_a_page_runs(page, newcomer, cli):
    blocks, namespace = BLOCK.findall(page.read_text("utf-8")), {"__name__": "__main__"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, name(page), "exec"), namespace)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("langrdp "):
                result = cli(*shlex.split(line, comments=True)[1:])
                expected = re.search(r"# exits (\d)", line)
                assert result.status == (int(expected[1]) if expected else 0), (line, result)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=name)
def test_an_example_runs(script, newcomer, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    assert [n for n in langrdp.__all__ if not re.search(rf"[`.]{n}\b", reference)] == []
