"""Every finding code of format 1 that the user docs show is still given where it was.

`finding-codes.json` holds, for each code, the files of a small session that earns it, or of the sides of a comparison.
"""

import json
import random

import pytest
from support import ROOT, documented
from support.raw import iteration, point
from support.sessions import codes, written

from analysis import compare_sessions, open_session

FROZEN = ROOT / "tests" / "fixtures" / "format-1"
CASES = json.loads((FROZEN / "finding-codes.json").read_bytes())


@pytest.mark.parametrize("code", [code for code in CASES if documented(code)])
def test_a_code_is_still_given(tmp_path, code):
    arguments = CASES[code]["arguments"]
    folders = [written(tmp_path / f"s{number}", files).path for number, files in enumerate(CASES[code]["sessions"])]
    if len(folders) > 1 or "groups" in arguments:
        assert code in codes(compare_sessions(*folders, **arguments).document)
    else:
        assert code in codes(open_session(*folders, **arguments).result)


@pytest.mark.parametrize(
    ("code", "latency_ms", "dropped"),
    [
        ("warmup_inside_run", lambda at_s: 200 if at_s < 20 else 100, 0),
        ("not_steady", lambda at_s: 100 + 3 * at_s, 0),
        ("episode", lambda at_s: 900 if 30 <= at_s < 31 else 20, 0),
        ("dropped_flatter_latency", lambda _: 20, 300),
    ],
)
def test_a_code_about_raw_samples_is_still_given(tmp_path, code, latency_ms, dropped):
    """A minute at 20 iterations a second, with 5% of noise: too long to keep among the other cases."""
    chance = random.Random(1)
    lines = [iteration(n / 20, latency_ms(n / 20) * chance.gauss(1, 0.05)) for n in range(1200)]
    lines += [point("dropped_iterations", 30, 1)] * dropped
    book = open_session(written(tmp_path, {"m1/samples.json": "".join(lines)}).path)
    assert code in [finding.code for finding in book.timeline.words.all_findings]
