import json
import re
import shutil
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, urlsplit

import pytest
from support import LAB_ORDERS, loadbook
from support.sessions import result

from analysis.capture import prometheus
from analysis.capture.prometheus import Matrix, UnreachableError, fetch
from analysis.capture.pull import matchers, spans_around, wanted
from analysis.capture.web import Endpoint
from analysis.errors import InputError
from analysis.readers.databases.mysql.engine import MYSQL
from analysis.readers.vocabulary import VOCABULARY

SESSION = Path("session")
START_S = 1_798_225_209  # the first whole second of the example's run m1
APP = {"job": "app", "instance": "a:1", "pool": "p"}
# The service makes 300 holds a second, of 25 ms each.
SERIES = {
    "hikaricp_connections_usage_seconds_count": [(APP, lambda t: 300 * (t - START_S + 1000))],
    "hikaricp_connections_usage_seconds_sum": [(APP, lambda t: 7.5 * (t - START_S + 1000))],
    "hikaricp_connections_max": [(APP, lambda t: 10)],
    "up": [
        ({"job": "app", "instance": "a:1"}, lambda t: 1),
        ({"job": "other", "instance": "b:1"}, lambda t: 0),
    ],
}


@pytest.fixture(autouse=True)
def session(scratch_directory, monkeypatch):
    monkeypatch.setattr(prometheus, "_RETRY_AFTER_S", (0, 0, 0))
    (SESSION / "m1").mkdir(parents=True)
    for name in ("session.yml", "m1/summary.json", "m1/times.tsv"):
        shutil.copy(LAB_ORDERS / name, SESSION / name)


def asked(request):
    """A range selector's metric, matchers and seconds. As in Prometheus 3, the left edge is open."""
    params = dict(parse_qsl(urlsplit(request.path).query))
    name, labels, range_s = re.fullmatch(r"(\w*)(?:\{(.*)\})?\[(\d+)s\]", params["query"]).groups()
    return name, labels, range(int(params["time"]) - int(range_s) + 1, int(params["time"]) + 1)


def scraped_each_second(request, **extra):
    name, _, seconds = asked(request)
    result = [
        {"metric": {"__name__": name, **labels}, "values": [[t, str(value(t))] for t in seconds]}
        for labels, value in SERIES.get(name, [])
    ]
    return 200, json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}, **extra})


def refusal(status, error):
    return status, json.dumps({"status": "error", "errorType": "execution", "error": error})


def fetched(url, span):
    matrix = Matrix()
    fetch(Endpoint(url, "PROMETHEUS", 30), "hikaricp_connections_max", [span], matrix)
    [values] = matrix.series.values()
    return sorted(values)


def saved(family):
    return json.loads((SESSION / f"prometheus/{family}.json").read_text())


def test_pulled_series_give_the_hold_time_and_empty_queries_are_named(serve):
    url = serve(lambda request: scraped_each_second(request, warnings=["one store did not answer"]))

    done = loadbook("pull", SESSION, "--prometheus", url)

    assert done.returncode == 0, done.stderr
    assert "No lag series for kafka_consumergroup_lag." in done.stderr
    assert "hikaricp_connections_pending" in done.stderr
    assert "Prometheus warns about the pool series: one store did not answer" in done.stderr
    assert saved("pool")["warnings"] == ["one store did not answer"]
    assert [series["metric"]["job"] for series in saved("restarts")["data"]["result"]] == ["app"]
    [run] = json.loads(loadbook("check", SESSION, "--json").stdout)["runs"]
    assert run["pool"]["hold_ms"] == pytest.approx(25)


def test_selectors_and_the_token_are_sent_and_the_token_is_not_kept(serve, monkeypatch):
    monkeypatch.setenv("LOADBOOK_PROMETHEUS_TOKEN", "a-long-token")
    seen = set()

    def answer(request):
        seen.add((urlsplit(request.path).path, request.headers["Authorization"]))
        if asked(request)[0] == "up":
            seen.add(asked(request)[1])
            return refusal(422, "a-long-token may not read this")
        return scraped_each_second(request)

    done = loadbook(
        "pull",
        SESSION,
        "--prometheus",
        serve(answer) + "/prom/",
        "--select",
        "job=app",
        "--select",
        'a=~"b|c"',
    )

    assert seen == {("/prom/api/v1/query", "Bearer a-long-token"), 'job="app"', 'a=~"b|c"'}
    assert done.returncode == 1
    assert 'Query failed: up{job="app"}: [hidden] may not read this.' in done.stderr
    assert "a-long-token" not in done.stdout + done.stderr + json.dumps(saved("pool"))


def test_a_second_pull_adds_and_removes_nothing(serve):
    url = serve(scraped_each_second)
    for start, end in ((START_S, START_S + 10), (START_S + 5, START_S + 20)):
        loadbook("pull", SESSION, "--prometheus", url, "--start", start, "--end", end)

    values = saved("pool")["data"]["result"][0]["values"]
    assert [time_s for time_s, _ in values] == list(range(START_S, START_S + 21))


def test_with_no_series_at_all_nothing_is_saved(serve):
    nothing = json.dumps({"status": "success", "data": {"resultType": "matrix", "result": []}})

    done = loadbook("pull", SESSION, "--prometheus", serve(lambda request: (200, nothing)))

    assert (done.returncode, (SESSION / "prometheus").exists()) == (3, False)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [((401, "no"), "Set LOADBOOK_PROMETHEUS_TOKEN"), ((200, "<html>"), "not from Prometheus' API")],
)
def test_a_server_that_cannot_be_queried_is_asked_once(serve, reply, cause):
    requests = []

    done = loadbook("pull", SESSION, "--prometheus", serve(lambda request: requests.append(1) or reply))

    assert (done.returncode, len(requests)) == (2, 1)
    assert cause in done.stderr


def test_a_long_range_is_split_with_no_sample_lost_or_doubled(serve):
    points = []
    url = serve(lambda request: points.append(len(asked(request)[2])) or scraped_each_second(request))

    assert fetched(url, (0, 25_000)) == list(range(25_001))
    assert len(points) == 3 and max(points) < 11_000


def test_a_range_with_too_many_samples_is_halved(serve):
    too_many = refusal(422, "query processing would load too many samples into memory in query execution")
    url = serve(lambda request: too_many if len(asked(request)[2]) > 300 else scraped_each_second(request))

    assert fetched(url, (0, 1000)) == list(range(1001))


def test_what_is_transient_is_retried_but_not_for_ever(serve):
    statuses = iter([503, 429, 502, 200, 503, 503, 503, 503])
    sent = Counter()

    def answer(request):
        sent[status := next(statuses)] += 1
        return scraped_each_second(request) if status == 200 else (status, "busy")

    url = serve(answer)
    assert fetched(url, (0, 2)) == [0, 1, 2]
    with pytest.raises(UnreachableError, match="HTTP 503"):
        fetched(url, (0, 2))
    assert sent.total() == 8


def test_runs_that_are_close_share_a_span():
    runs = [(90_000, 90_060), (1000, 1060), (1500, 1560)]

    assert spans_around(runs, drain_s=900) == [(820, 2460), (89_820, 90_960)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("job=shop", 'job="shop"'),
        ('{namespace="a", pod =~ "b,.*"}', 'namespace="a",pod=~"b,.*"'),
        ("job!='x'", "job!='x'"),
    ],
)
def test_selectors_as_people_type_them(typed, meant):
    assert matchers(typed) == meant


@pytest.mark.parametrize("typed", ["shop", "", "{}", 'job="a"} or {b="c"', "job="])
def test_anything_else_is_no_selector(typed):
    with pytest.raises(InputError, match="not a label selector"):
        matchers(typed)


def test_a_selector_that_matches_nothing_is_named_and_a_warning_keeps_no_token(serve, monkeypatch):
    monkeypatch.setenv("LOADBOOK_PROMETHEUS_TOKEN", "a-long-token")

    def answer(request):
        if "myslq" in asked(request)[1]:
            return 200, json.dumps({"status": "success", "data": {"result": []}})
        return scraped_each_second(request, warnings=["a-long-token expires soon"])

    done = loadbook("pull", SESSION, "--prometheus", serve(answer), "--select", "job=app", "--select", "job=myslq")

    assert [line for line in done.stderr.splitlines() if "--select" in line] == [
        """No series at all matches --select 'job="myslq"'."""
    ]
    assert saved("pool")["warnings"] == ["[hidden] expires soon"]


def test_every_name_that_can_be_read_is_asked_for(monkeypatch):
    monkeypatch.setitem(VOCABULARY, "later.row", {"added_later_total": 1})
    names = {name for metrics in wanted().values() for spellings in metrics for name in spellings}
    assert {name.partition("{")[0] for theirs in VOCABULARY.values() for name in theirs} <= names
    assert {"db_client_connections_use_time_milliseconds", "mysql_global_variables_log_bin"} <= names
    for counter in (name for name in MYSQL.names.values() if name.startswith("mysql.status.")):
        assert any(counter.rpartition(".")[2].removeprefix("com_") in name for name in names)


def test_a_native_histogram_under_a_dotted_name_gives_the_hold_time(serve):
    name = "db.client.connections.use_time_milliseconds"

    def answer(request):
        _, labels, seconds = asked(request)
        pattern = re.match(r'__name__=~"(.*?)"', labels or "")
        points = [[t, {"count": str(t - START_S + 999), "sum": str(25 * (t - START_S + 999))}] for t in seconds]
        series = {"metric": {"__name__": name, "pool.name": "p"}, "histograms": points}
        found = [series] if pattern and re.fullmatch(pattern[1], name) else []
        return 200, json.dumps({"status": "success", "data": {"resultType": "matrix", "result": found}})

    assert loadbook("pull", SESSION, "--prometheus", serve(answer)).returncode == 0
    assert result(SESSION)["runs"][0]["pool"]["hold_ms"] == 25


def test_a_server_that_refuses_a_regex_on_the_name_is_no_failure(serve):
    url = serve(lambda request: scraped_each_second(request) if asked(request)[0] else refusal(400, "no regex"))
    assert loadbook("pull", SESSION, "--prometheus", url).returncode == 0


def test_the_services_own_metrics_are_pulled_by_its_job(serve):
    def answer(request):
        if not parse_qs(urlsplit(request.path).query)["query"][0].startswith('{job="app"}'):
            return scraped_each_second(request)
        names = ("cache_misses_total", "hikaricp_connections_usage_seconds_count")
        found = [{"metric": {"__name__": name, "job": "app"}, "values": [[START_S + 5, "1"]]} for name in names]
        return 200, json.dumps({"status": "success", "data": {"resultType": "matrix", "result": found}})

    assert loadbook("pull", SESSION, "--prometheus", serve(answer)).returncode == 0
    assert [series["metric"]["__name__"] for series in saved("service")["data"]["result"]] == ["cache_misses_total"]
