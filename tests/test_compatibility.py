"""Two promises: stored files still open, and the names that the user docs show keep working."""

import inspect
import json
import re
import shutil
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import typer
from support import ROOT, documented, loadbook

import analysis
from analysis.cli import app
from analysis.store.derived import read_stamp

FROZEN = ROOT / "tests" / "fixtures" / "format-1"
SESSION = FROZEN / "session"
RETIRED = {"mysql", "trend"}
"""Result keys whose upgrade step is in CHANGELOG.md."""
MAY_CHANGE = {"digest", "headline", "answer", "answers", "reason", "message", "note", "findings", "missing", "guesses"}
MAY_CHANGE |= {"assumptions", "checklist"}


def frozen(name):
    return json.loads((FROZEN / name).read_bytes())


def lost(old, new, path=""):
    """Where `new` lacks a key or changes a value of `old`. It may add keys, reword sentences and learn unknowns."""
    if isinstance(old, dict):
        for key, value in old.items():
            if key in RETIRED:
                continue
            if key not in new:
                yield f"{path}.{key}"
            elif key not in MAY_CHANGE:
                yield from lost(value, new[key], f"{path}.{key}")
    elif isinstance(old, list):
        yield from [path] * (len(new) < len(old))
        for index, (was, now) in enumerate(zip(old, new, strict=False)):
            yield from lost(was, now, f"{path}[{index}]")
    elif old is not None and new != pytest.approx(old):
        yield path


def finding_codes(document):
    return {finding["code"] for finding in document.get("findings", ())}


def surface():
    """The names that programs rely on."""
    book = analysis.open_session(SESSION)
    public = {name: getattr(analysis, name) for name in analysis.__all__}
    members = {"book": book, "book.pool": book.pool}
    internal = ("assessment", "session", "exhibits", "topic", "words")
    names = [f"analysis.{name}" for name in public]
    for function in filter(inspect.isfunction, public.values()):
        names += [f"{function.__name__}({each})" for each in inspect.signature(function).parameters]
    for name, member in members.items():
        names += [f"{name}.{each}" for each in dir(member) if not each.startswith("_") and each not in internal]
    for name, command in typer.main.get_command(app).commands.items():
        names += [f"loadbook {name} {flag}" for each in command.params for flag in each.opts if flag.startswith("-")]
    return names


def test_the_comparison_notices_what_is_lost():
    assert list(lost({"a": 1, "b": [{"c": 2}], "d": 3, "e": None}, {"a": 1.5, "b": [{}], "d": 3, "e": 4, "f": 5})) == [
        ".a",
        ".b[0].c",
    ]


@pytest.mark.parametrize(
    ("name", "command"),
    [("result", ["check"]), ("plan", ["plan"]), ("compare", ["compare", "--group", "w1", "--group", "m1"])],
)
def test_the_manifest_and_the_recording_give_every_stored_figure(name, command):
    today = json.loads(loadbook(*command, SESSION, "--json").stdout)
    stored = frozen(f"{name}.json")
    assert list(lost(stored, today)) == []
    assert set(filter(documented, finding_codes(stored))) <= finding_codes(today)


def test_the_stored_result_fits_todays_schema():
    jsonschema.validate(frozen("result.json"), json.loads((ROOT / "docs/schemas/result.schema.json").read_bytes()))


def test_the_derived_folder_opens_and_keeps_its_columns():
    derived = shutil.copytree(FROZEN / "derived", Path("data/derived/session"))
    stored = {path: pd.read_parquet(path) for path in derived.glob("*.parquet")}
    assert len(stored) == 4 and {read_stamp(path)["format"] for path in stored} == {1}
    (raw,) = derived.glob("raw/*.parquet")
    assert (pd.read_parquet(raw)["metric"] == "iterations").sum() == 51

    assert len(analysis.open_session(SESSION).raw_samples("m1").frame("iterations")) == 51
    for path, old in stored.items():
        kept = {name.replace("mysql_", "database_") for name in old}
        assert kept <= set(pd.read_parquet(path)), path.name


def test_no_name_or_flag_that_the_docs_show_is_gone():
    offered = (FROZEN / "surface.txt").read_text(encoding="utf-8").splitlines()
    shown = {name for name in offered if documented(re.split(r"[ (]|^analysis\.", name.rstrip(")"))[-1])}
    assert {"loadbook report --scheduler", "analysis.open_session"} <= shown <= set(surface())
