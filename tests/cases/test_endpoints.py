"""Ids leave an endpoint's name, words stay, and rows that get one name are added up."""

import json
import random
from math import ceil
from statistics import fmean
from xml.etree import ElementTree

import pytest
from pytest import approx
from support import loadbook, shared
from support.sessions import Folder, result

from analysis import open_session
from analysis.readers.generators.endpoints import together
from analysis.readers.generators.report import Endpoint, Latency

HEADER = (
    "Type,Name,Request Count,Failure Count,Median Response Time,Average Response Time,Min Response Time,"
    "Max Response Time,Requests/s,90%,95%,99%\n"
)


def endpoints(folder):
    return {endpoint["name"]: endpoint for endpoint in result(folder)["runs"][0]["endpoints"]}


def latency(times_ms):
    ordered = sorted(times_ms)
    percentiles = (ordered[ceil(share * len(ordered)) - 1] for share in (0.5, 0.95, 0.99, 0.9))
    return Latency(fmean(ordered), *percentiles, ordered[0], ordered[-1])


def locust(path, rows):
    def line(name, times_ms):
        mean, median, p95, p99, p90, low, high = latency(times_ms)
        return f"{name},{len(times_ms)},0,{median},{mean},{low},{high},{len(times_ms) / 100},{p90},{p95},{p99}\n"

    lines = [line(f"GET,{name}", times_ms) for name, times_ms in rows.items()]
    whole = line(",Aggregated", [ms for times_ms in rows.values() for ms in times_ms])
    path.mkdir()
    (path / "shop_stats.csv").write_text(HEADER + "".join(lines) + whole)
    return path


def compared(old, new):
    changes = json.loads(loadbook("compare", old, new, "--json").stdout)["endpoints"]
    return next(change for change in changes if change["name"] == "GET /item/{id}")


def test_a_token_in_a_path_is_an_id_in_rows_and_errors():
    run = result(shared("cases/locust-token-in-path"))["runs"][0]
    assert [endpoint["name"] for endpoint in run["endpoints"]] == ["GET /reset/{id}"]
    assert [(error["endpoint"], error["count"]) for error in run["errors"]] == [("GET /reset/{id}", 2)]


def test_rows_with_ids_are_added_up_and_keep_their_share():
    found = endpoints(shared("cases/locust-ids-not-added"))
    assert list(found) == ["GET /item/{id}", "GET /home"]
    item = found["GET /item/{id}"]
    assert (item["count"], item["time_share"], item["p95_ms"]) == (90, approx(0.818, abs=0.001), 100)


def test_a_percentile_that_the_rows_do_not_settle_has_bounds(tmp_path):
    folder = locust(tmp_path / "wide", {"/item/1": range(1, 101), "/item/2": range(101, 121), "/": [9] * 99})
    item = endpoints(folder)["GET /item/{id}"]
    assert (item["p95_ms"], item["p95_low_ms"], item["p95_high_ms"]) == (None, 110, 118)
    assert "at a p95 of 110–118 ms" in loadbook("check", folder).stdout
    assert "110–118" in open_session(folder).requests.table("requests-by-endpoint").markdown()


def test_the_true_percentiles_always_lie_within_the_bounds():
    chance = random.Random(11)
    for _ in range(300):
        rows = [
            [chance.lognormvariate(scale, 1) for _ in range(chance.choice([100, 300]))]
            for scale in chance.choices(range(6), k=chance.randint(2, 5))
        ]
        joint = together([Endpoint("", len(times_ms), 0, latency(times_ms)) for times_ms in rows])
        truth = latency([ms for times_ms in rows for ms in times_ms])
        for true_ms, known_ms, low_ms, high_ms in zip(truth, joint.latency, joint.low, joint.high, strict=True):
            assert low_ms <= true_ms <= high_ms if known_ms is None else known_ms == approx(true_ms)


def test_sub_metrics_with_ids_and_no_counts_lie_between_their_own_percentiles(tmp_path):
    metrics = {f"http_req_duration{{name:/item/{n}}}": {"p(95)": 100 * n, "max": 900} for n in (1, 2)}
    (item,) = endpoints(Folder(tmp_path).run("m1", **metrics).path).values()
    assert (item["name"], item["p95_low_ms"], item["p95_high_ms"]) == ("/item/{id}", 100, 200)


def test_compare_sees_the_added_rows():
    change = compared(shared("cases/locust-ids-compare/old"), shared("cases/locust-ids-compare/new"))
    assert change["verdict"] == "worse"
    assert (change["baseline_p95_ms"], change["candidate_p95_ms"]) == (100, 900)


@pytest.mark.parametrize(("factor", "verdict"), [(9, "worse"), (0.1, "better"), (1, "cannot tell")])
def test_compare_judges_bounds_only_where_every_value_in_them_agrees(tmp_path, factor, verdict):
    def side(name, factor):
        rows = {"/item/1": range(1, 101), "/item/2": range(101, 121)}
        return locust(tmp_path / name, {name: [ms * factor for ms in own] for name, own in rows.items()})

    change = compared(side("old", 1), side("new", factor))
    assert change["verdict"] == verdict
    assert "added up" in change["reason"]


def test_sixty_words_are_sixty_endpoints():
    found = endpoints(shared("cases/sixty-named-endpoints-folded"))
    assert len(found) == 60
    assert {name: row["failed"] for name, row in found.items() if row["failed"]} == {"/api/listcoupons": 15}


def test_a_rare_word_among_ids_stays(tmp_path):
    labels = [f"/orders/{n}" for n in range(200)] + ["/orders/search"]
    rows = (f"{1790000000000 + 50 * n},20,{label},200,tg 1-1,true\n" for n, label in enumerate(labels))
    (tmp_path / "r.jtl").write_text("timeStamp,elapsed,label,responseCode,threadName,success\n" + "".join(rows))
    assert {name: row["count"] for name, row in endpoints(tmp_path).items()} == {
        "/orders/{id}": 200,
        "/orders/search": 1,
    }


def test_control_characters_leave_names():
    assert set(endpoints(shared("cases/control-character-breaks-svg"))) == {"home", "pay"}


def test_a_figure_is_valid_svg_whatever_its_run_and_endpoints_are_called(tmp_path):
    folder = locust(tmp_path / "sh\x07op", {"/a\x08\ufffe": [5] * 99, "/b": [9] * 99})
    (folder / "shop_stats.csv").rename(folder / "r\x1bun_stats.csv")
    for session in (folder, shared("cases/control-character-breaks-svg")):
        drawn = open_session(session).requests.figure("requests-endpoints").to_bytes("svg")
        assert ElementTree.fromstring(drawn).tag.endswith("svg")
