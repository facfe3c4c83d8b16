"""A workbook's folder names its session in one file, and its notebooks are the user's."""

import json
from contextlib import chdir
from pathlib import Path

import pytest
from support.sessions import Folder

from analysis import InputError, compare_sessions, open_session
from analysis.report import notebooks
from analysis.resources import WORKBOOK_MARKER
from analysis.workbook import pointing
from analysis.workbook.pointing import Address, address_of


def lab(session, *settings, manifest=None):
    Path(session).mkdir(parents=True, exist_ok=True)
    return notebooks.editable_copy(Path("workbooks"), notebooks.parameters(Path(session), manifest, settings))


def opened(folder, session=None, settings=None):
    with chdir(folder):
        return address_of(session, None, settings).resolved()


def test_the_folders_session_opens_and_so_does_a_path_from_where_the_lab_was_started(monkeypatch):
    Folder(Path("results/mon")).run("m1")
    monkeypatch.chdir(lab("results/mon", "title=Monday"))
    assert open_session().title == open_session("results/mon").title == "Monday"
    assert compare_sessions(None, "results/mon:m1").verdict == "no material change"


def test_no_notebook_is_ever_rewritten_and_other_settings_reach_them_all():
    folder = lab("mon")
    for path in folder.glob("*.ipynb"):
        path.write_text(path.read_text(encoding="utf-8").replace("settings = None", "settings = 'a=1'"), "utf-8")
    saved = {path: path.read_bytes() for path in folder.glob("*.ipynb")}
    assert lab("mon", "load.rate=170") == folder
    assert opened(folder, settings={"a": 1}).settings == ("load.rate=170", "a=1")
    assert lab("mon") == folder and opened(folder).settings == ()
    assert saved == {path: path.read_bytes() for path in folder.glob("*.ipynb")}


def test_a_typed_session_holds_for_its_notebook_alone():
    monday, friday = lab("mon/results", "load.rate=170"), lab("fri/results")
    assert monday != friday
    assert opened(monday, "fri/results") == Address(Path("fri/results").resolve())
    assert opened(monday).folder == Path("mon/results").resolve()


def test_papermills_session_is_read_as_given(monkeypatch):
    folder, session = lab("mon", "load.rate=170"), Path("mon").resolve()
    monkeypatch.setattr(pointing, "cells_run", lambda: [f'# Parameters\nsession = "{session}"'])
    assert opened(folder, str(session)) == Address(session)


def test_a_renamed_project_finds_its_notebooks_session_and_manifest_again():
    Path("before").mkdir()
    with chdir("before"):
        folder = lab("results/mon", manifest=Path("mon.yml"))
    project = Path("before").rename("after").resolve()
    assert opened(project / folder) == Address(project / "results/mon", project / "mon.yml")
    with chdir(project):
        assert lab("results/mon") == folder


def test_a_project_that_moves_away_from_its_session_still_finds_it():
    session = Path("mon").resolve()
    Path("deep/project").mkdir(parents=True)
    with chdir("deep/project"):
        folder = lab(session)
    assert opened(Path("deep/project").rename("project") / folder).folder == session


@pytest.mark.parametrize("project", [".", "renamed-since"])
def test_a_folder_from_an_earlier_version_opens(project):
    session, typed = Path("results/mon").resolve(), str(Path(project, "results/mon").resolve())
    session.mkdir(parents=True)
    folder = Path("workbooks/mon")
    folder.mkdir(parents=True)
    (folder / WORKBOOK_MARKER).write_text(json.dumps({"made_for": typed, "session": typed, "settings": []}))
    assert opened(folder, typed).folder == opened(folder).folder == session
    assert lab("results/mon") == folder and opened(folder, typed).folder == session


def test_a_damaged_file_never_opens_the_example_instead():
    folder = lab("mon")
    (folder / WORKBOOK_MARKER).write_text("{")
    with pytest.raises(InputError, match=r"cannot be read\. Set `session`"):
        opened(folder)
    assert opened(folder, "mon").folder == Path("mon").resolve()
