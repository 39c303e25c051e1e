"""Runs a page's `python` blocks (not `py` ones) and its `opinsum` commands that use examples/, in order."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from opinsum.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language == "python":
            yield "python", block
        elif language in ("sh", "bash", "console"):
            for command in re.findall(r"^(?:\$ )?(?:\S*/)?opinsum (.*examples/.*)", block.replace("\\\n", " "), re.M):
                yield "command", command


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for kind, code in examples(page):
        if kind == "python":
            exec(compile(code, str(page), "exec"), namespace)
            continue
        with pytest.raises(SystemExit) as end:
            main(shlex.split(code, comments=True))
        assert end.value.code == 0, code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
