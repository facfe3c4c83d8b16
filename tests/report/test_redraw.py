import json
from pathlib import Path

import pytest
from matplotlib.image import imread
from support import ONE_SPREADSHEET, loadbook

from analysis import InputError, open_session
from analysis.cli.figure import figure


def test_the_command_redraws_one_figure():
    done = loadbook("figure", ONE_SPREADSHEET, "pool", "--what-if", "pool_size=12", "--size", "7x6", "--theme", "dark")
    assert done.stdout == "pool.png\n"
    assert "a pool of 12 would meet demand in 7 of 7 runs" in done.stderr
    pixels = imread("pool.png")
    assert pixels.shape[:2] == (1200, 1400) and pixels[0, 0, :3].max() < 0.2


def test_an_interactive_chart_is_saved_with_its_what_ifs():
    figure(ONE_SPREADSHEET, "disk", Path("out/disk.json"), title="Mine", what_if=["volume=2Gi"])
    spec = json.loads(Path("out/disk.json").read_bytes())
    assert (spec["title"]["text"], spec["params"][0]["value"]) == (["Mine"], 2048)


def test_a_table_is_saved_as_markdown():
    figure(ONE_SPREADSHEET, "pool", Path("pool.md"))
    assert Path("pool.md").read_text(encoding="utf-8") == open_session(ONE_SPREADSHEET).pool.table().markdown()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("poool", {}, "no figure called 'poool'. It has .*pool"),
        ("poool", {"out": Path("pool.md")}, "no table called 'poool'. It has runs"),
        ("pool", {"out": Path("pool.md"), "what_if": ["pool_size=12"]}, "saved as it was measured"),
        ("pool", {"size": "big"}, "Write it like 8x5"),
        ("pool", {"size": "800x600"}, "in inches, from 3 to 30"),
        ("pool", {"theme": "blue"}, "Choose light, dark or grey"),
        ("pool", {"out": Path("pool.gif")}, "must end in .png"),
        ("pool", {"what_if": ["size=12"]}, "It takes pool_size, rate"),
        ("pool", {"what_if": ["pool_size=0"]}, "greater than or equal to 1"),
        ("disk", {"what_if": ["volume=lots"]}, "is not a size"),
    ],
)
def test_bad_usage_names_its_cause(name, options, cause):
    with pytest.raises(InputError, match=cause):
        figure(ONE_SPREADSHEET, name, **options)
