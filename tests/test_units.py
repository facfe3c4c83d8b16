import pytest

from analysis import phrases
from analysis.units import parse_bytes, parse_seconds, parse_share


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_bytes, "1Gi", 2**30),
        (parse_bytes, "1 GiB", 2**30),
        (parse_bytes, "1GB", 10**9),
        (parse_bytes, "1.5k", 1500),
        (parse_bytes, "77", 77),
        (parse_seconds, "1m30s", 90),
        (parse_seconds, "250ms", 0.25),
        (parse_seconds, "2 Hours", 7200),
        (parse_share, "1%", 0.01),
        (parse_share, "0.05", 0.05),
    ],
)
def test_quantities(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"), [(parse_bytes, "-1Gi"), (parse_seconds, "1m30"), (parse_share, "5"), (parse_share, "101%")]
)
def test_unclear_quantities_are_refused(parse, text):
    with pytest.raises(ValueError, match=repr(text)):
        parse(text)


def test_numbers_in_sentences():
    assert [phrases.number(value) for value in (28.883, 357.0, 13512.2, 0.0295, 0)] == [
        "28.9",
        "357",
        "13,512",
        "0.0295",
        "0",
    ]
    assert [phrases.percent(share) for share in (0.099, 0.01, 0.0002, 0)] == ["9.9%", "1%", "0.02%", "0%"]
    assert [phrases.size(2**20 * 957.4), phrases.duration(2540), phrases.span([3, 1, 2])] == [
        "957 MiB",
        "42.3 min",
        "1–3",
    ]
    assert phrases.runs_named("abcde", 3) == "runs a, b and 3 more"
