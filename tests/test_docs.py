"""The manual's examples run, its link targets exist, and its generated pages are current."""

import re
import runpy
import shlex
import shutil

import pytest

from tests.conftest import ROOT
from tests.samples import run_command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^ *```(python|sh)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))]


def get_page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=get_page_name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "templates", tmp_path / "templates")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, get_page_name(page), "exec"), namespace)
            continue
        for line in re.findall(r"(?:^ *|&& )sejxl (.*)", code, re.MULTILINE):
            process = run_command(*shlex.split(line, comments=True))
            assert process.returncode == 0, f"sejxl {line}\n{process.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_generated_pages_are_current():
    for name, build_page in runpy.run_path(ROOT / "docs" / "generate.py")["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == build_page(), (
            "run docs/generate.py"
        )


def test_the_limits_are_stated():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    modules = [runpy.run_path(path) for path in (ROOT / "sejxl").glob("*/limits.py")]
    values = [value for module in modules for name, value in module.items() if name.isupper()]
    assert [value for value in values if f"| {value:,} |" not in page] == []
