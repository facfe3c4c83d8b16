"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from support import ROOT

from analysis.cli import app
from analysis.session.manifest.loading import load_manifest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BIN = Path(sys.executable).parent
# These start a server, or are this very test run. tests/report/test_lab.py and tests/live drive the servers.
ENDLESS = re.compile(r"^(make (test|quick|lab|demo|bench)|loadbook lab)\b.*$", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def having(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """One for all pages, so that a report which is asked for twice is built once."""
    folder = tmp_path_factory.mktemp("clone")
    for name in ("data/raw", "notebooks"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Makefile", folder)
    return folder


def run(command, clone):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "MAKEFLAGS": f"BIN={BIN} READY="}
    done = subprocess.run(command, cwd=clone, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.slow
@having("sh")
@pytest.mark.skipif(not shutil.which("make"), reason="needs make and a POSIX shell")
def test_shell_commands_run(page, clone):
    run(["sh", "-exc", ENDLESS.sub("", "".join(blocks(page, "sh")))], clone)


def test_commands_that_need_a_cluster_at_least_parse():
    examples = "".join(text for page in PAGES for kind in ("text", "console", "yaml") for text in blocks(page, kind))
    commands = re.findall(r"(?:^|\$ |run: )loadbook (\w+) ((?:\\\n|[^\n>])+)", examples, re.MULTILINE)
    assert {name for name, _ in commands} >= {"record", "pull", "report", "check", "compare"}
    for name, arguments in commands:
        words = shlex.split(arguments.replace("\\\n", ""), comments=True)
        typer.main.get_command(app).commands[name].make_context(name, words)


@having("python")
def test_python_examples_run(page, clone, monkeypatch):
    monkeypatch.chdir(clone)
    exec(compile("".join(blocks(page, "python")), page.name, "exec"), {})


@having("yaml")
def test_manifest_examples_load(page, tmp_path):
    for text in (text for text in blocks(page, "yaml") if "runs-on" not in text):
        (tmp_path / "session.yml").write_text(text, encoding="utf-8")
        assert load_manifest(tmp_path).model_fields_set


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
