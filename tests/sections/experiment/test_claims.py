"""A ranking's sentences claim no more than the runs show."""

from support.printed import wrk
from support.sessions import Folder


def told(path, rates_per_s):
    """From {variant: {endpoint: requests a second}}."""
    folder = Folder(path, None)
    for variant, by_endpoint in rates_per_s.items():
        for endpoint, per_s in by_endpoint.items():
            folder.write(f"{variant}/{endpoint}.txt", wrk(f"/{endpoint}", per_s))
    return folder.assess().words["experiment"]


def test_a_lead_within_noise_is_shared(tmp_path):
    rates_per_s = {"gin": {"json": 1010, "text": 2020}, "echo": {"json": 1000, "text": 2000}}
    words = told(tmp_path, rates_per_s | {"flask": {"json": 100, "text": 200}})
    assert words.title == "gin is among the best in /json and /text"
    assert words.answer.count("gin ties with echo.") == 2


def test_a_test_that_a_variant_was_not_run_in_is_none_that_it_lost(tmp_path):
    rates_per_s = {"echo": {"json": 500, "text": 1000, "db": 300}, "flask": {"json": 100, "text": 200, "db": 100}}
    words = told(tmp_path, rates_per_s | {"gin": {"json": 1000, "text": 2000}})
    assert words.title == "gin is the best in /json and /text, and echo wins in /db"


def test_what_a_step_bought_names_the_other_settings(tmp_path):
    folder = Folder(tmp_path, None)
    for name, per_s in {
        "bun-workers4": 1000,
        "bun-workers8": 2000,
        "rust-workers4": 1200,
        "rust-workers8": 1300,
    }.items():
        folder.write(f"{name}.txt", wrk("/", per_s))
    assert "With bun, going from 4 workers to 8 added 100% throughput." in folder.assess().words["experiment"].answer
