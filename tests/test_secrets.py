"""Secrets are planted in every kind of input, and every output is searched for them."""

import json
from hashlib import sha256
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import loadbook, raw, shared
from support.sessions import PLAN, START_S, Folder, iso, prometheus_range, scrape, summary
from typer.testing import CliRunner

from analysis.cli.commands import app
from analysis.errors import InputError
from analysis.readers import formats, read_file
from analysis.readers.metrics.packing import Packer
from analysis.readers.metrics.unpacking import with_samples
from analysis.readers.sample import Check, Event, Reading, Sample, Threshold

SECRET = "Zq7plantedXw"
NAMES = ("pwd", "db_pass", "access_key", "jsessionid", "sessionId", "token", "Authorization", "x_api_key")
VALUES = (
    f"Bearer {SECRET}",
    f"password={SECRET}",
    f"user=ann pwd={SECRET} db=shop",
    f"https://ann:a/{SECRET}@shop/orders",
    f"mysql://ann:{SECRET}/a@db:3306/shop",
    f"https://shop/cart;jsessionid={SECRET}",
    f"https://shop/cart?key={SECRET}",
    f"https://shop/reset/{SECRET}9fK2x8Qv41Lm",
    f"Authorization: Custom {SECRET}",
    f"Cookie: a=b; c={SECRET}",
    f"<password>{SECRET}</password>",
    f"SET app.tenant TO {SECRET}",
)
PROSE = VALUES[:-1]
"""What a person typed keeps its SQL."""
LABELS = dict.fromkeys(NAMES, SECRET) | {f"note{n}": value for n, value in enumerate(VALUES)}
TYPED = ",".join(f'{key}="{value}"' for key, value in LABELS.items())


def planted(path, bad_cell=SECRET):
    limit = {"p(95)": 9, "avg": 5, "thresholds": {"p(95)<5": True}}
    tagged = {f"http_req_duration{{{key}:{value}}}": limit for key, value in LABELS.items()}
    checks = {value: {"name": value, "path": f"::{value}", "passes": 1, "fails": 9} for value in VALUES}
    k6 = json.loads(summary(**tagged)) | {"setup_data": {"a": SECRET}}
    k6["root_group"]["checks"] = checks
    manifest = {
        "title": VALUES[3],
        "events": [{"kind": "deviation", "run": "m1", "note": value} for value in PROSE],
        "thresholds": {
            f"http_req_duration{{token:{SECRET}}}": ["p(95)<5"],
            f'errors_total{{pwd="{SECRET}"}}': ["count<1"],
        },
        "runs": [{"id": "m1", "group": VALUES[1]}, *({"id": f"m{n}"} for n in range(2, 7))],
    }
    folder = Folder(path, PLAN + "".join(f"{key}: {json.dumps(value)}\n" for key, value in manifest.items()))
    folder.run("m1").write("m1/summary.json", json.dumps(k6))
    for phase, count in (("before", 0), ("after", 2000)):
        errors = f"errors_total{{{TYPED}}} {count}\n"
        folder.write(f"m1/app-{phase}.prom", scrape(count, count / 40, labels=f"{TYPED},", extra=errors))
    points = [(START_S + n, n) for n in range(20)]
    reply = json.loads(prometheus_range(({"__name__": "jobs_total", **LABELS}, points)))
    tags = [{"tag": key, "values": [value]} for key, value in LABELS.items()]
    legend = f"up{{{TYPED}}}".replace('"', '""')
    requests = (
        raw.iteration(n, 20, name=value, error=value, status="500", **LABELS) + raw.point("checks", n, 0, check=value)
        for n, value in enumerate(VALUES)
    )
    rows = "".join(f"     {{ {key}:{value} }}...: avg=5ms min=1ms med=5ms max=9ms\n" for key, value in LABELS.items())
    files = {
        "m1/times.tsv": f"start\t{iso(START_S)}\nend\t{iso(START_S + 12)}\npwd\t{SECRET}\nnote\t{VALUES[0]}\n",
        "m1/actuator.json": json.dumps(
            {"name": "a.b", "measurements": [{"statistic": "VALUE", "value": 1}], "availableTags": tags}
        ),
        "m1/failed.txt": f"loadbook: step failed: {' '.join(VALUES)}\n",
        "m1/variables.txt": "Variable_name\tValue\nlog_bin\tON\nmax_connections\t9\n"
        f"report_password\t{SECRET}\nldap_bind_root_pwd\t{SECRET}\n",
        "m1/backlog.csv": f"time,pending\n{START_S},1\n{START_S + 1},{VALUES[1]}\n",
        "m1/app.log": f"{iso(START_S + 5)} ERROR {VALUES[0]} Main - "
        "Connection is not available, request timed out after 30ms\n",
        "m2/samples.json": "".join(requests),
        "m3/k6.log": f"     http_req_duration...: avg=5ms min=1ms med=5ms max=9ms\n{rows}"
        "     iterations...: 1000 100/s\n     vus_max...: 1 min=1 max=1\n",
        "m4/shop_stats.csv": "Type,Name,Request Count,Failure Count,Average Response Time\n"
        + "".join(f"GET,{value},10,1,5\n" for value in VALUES)
        + f",Aggregated,{10 * len(VALUES)},{len(VALUES)},5\n",
        "m4/shop_failures.csv": "Method,Name,Error,Occurrences\n"
        + "".join(f"GET,{value},{value},1\n" for value in VALUES),
        "m5/results.jtl": "timeStamp,elapsed,label,responseCode,responseMessage,threadName,success,failureMessage\n"
        + "".join(f"{START_S + n}000,5,{text},200,{text},{text} 1-1,false,{text}\n" for n, text in enumerate(VALUES)),
        "m6/simulation.log": f"RUN\ta.Shop\tshop\t{START_S}000\t \t3.9.5\n"
        + "".join(f"REQUEST\t{text}\t{text}\t{START_S}000\t{START_S}005\tKO\t{text}\n" for text in VALUES),
        "series.json": json.dumps(reply | {"query": f"jobs_total{{{TYPED}}}", "warnings": list(VALUES)}),
        "refused.json": json.dumps({"status": "error", "errorType": "bad_data", "error": " ".join(VALUES)}),
        "panel.csv": f'"Time","{legend}","{VALUES[1]}"\n{START_S}000,1,1\n{START_S + 5}000,1,1\n',
        "runs.csv": "run,hold_ms,pool_size,acquisitions,pwd,notes\n"
        f"m2,{bad_cell},{VALUES[0]},9,{SECRET},{VALUES[3]}\nm3,25,10,9,{SECRET},\n",
    }
    for name, content in files.items():
        folder.write(name, content)
    return folder.path


def leaks(text):
    return [text[max(0, at - 80) : at + 30] for at in [text.lower().find(SECRET.lower())] if at >= 0]


def printed(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert isinstance(done.exception, InputError | SystemExit | None), done.exception
    return f"{done.output}{done.exception}"


def test_inspect_shows_no_secret(tmp_path):
    files = [path for path in planted(tmp_path, VALUES[1]).rglob("*") if path.is_file()]
    shown = {(path.name, *flags): printed("inspect", path, *flags) for path in files for flags in ([], ["--json"])}
    assert not {key: leaks(text) for key, text in shown.items() if leaks(text)}
    assert [name for (name, *_), text in shown.items() if "no format" in text] == []


def test_no_secret_is_printed_or_saved(tmp_path):
    session = planted(tmp_path / "session")
    report = loadbook("report", session)
    assert report.returncode == 0, report.stderr
    outputs = {
        "report": report.stdout + report.stderr,
        "check": printed("check", session, "--junit", "junit.xml"),
        "json": printed("check", session, "--json"),
        "compare": printed("compare", session, session, "--json"),
    }
    for path in filter(Path.is_file, Path().rglob("*")):
        table = pq.read_table(path) if path.suffix == ".parquet" else None
        outputs[str(path)] = path.read_bytes().decode(errors="ignore") + str(table and table.to_pydict())
    assert {".html", ".ipynb", ".parquet", ".xml"} <= {Path(name).suffix for name in outputs}
    assert not (found := {name: leaks(text) for name, text in outputs.items() if leaks(text)}), str(found)


@pytest.mark.parametrize(
    "line", ["load: {{rate: '{}'}}", "timezone: '{}'", "title: [{}", "runs: [{{id: m1, start: '{}'}}]", "'{}': 1"]
)
def test_an_error_about_the_manifest_quotes_no_secret(tmp_path, line):
    for value in PROSE:
        message = printed("check", Folder(tmp_path, line.format(value)).run("m1").path)
        assert "session.yml" in message or "manifest" in message
        assert not leaks(message)


def test_thresholds_that_differ_only_in_a_secret_still_fail_the_run(tmp_path):
    limits = {
        f"http_req_duration{{token:{token}}}": {"max": 9, "avg": 5, "thresholds": {"max<5": crossed}}
        for token, crossed in (("a", False), ("b", True), ("c", False))
    }
    assert Folder(tmp_path).run("m1", **limits).result()["verdict"] == "fail"


def test_a_manifests_threshold_on_a_secret_is_unknown_and_one_on_a_plain_tag_is_judged(tmp_path):
    tags = ("token:a", "token_type:a")
    wanted = json.dumps({f"http_req_duration{{{tag}}}": "max<10" for tag in tags})
    metrics = {f"http_req_duration{{{tag}}}": {"max": 9, "avg": 5} for tag in tags}
    run = Folder(tmp_path, f"{PLAN}thresholds: {wanted}\n").run("m1", **metrics).result()["runs"][0]
    assert [one["passed"] for one in run["thresholds"]] == [None, True]


@pytest.mark.parametrize(
    "case", ["locust-token-in-path", "authorization-scheme-hidden-token-kept", "sql-secrets-without-single-quotes"]
)
def test_no_secret_of_a_shared_case_is_read(case):
    folder = shared(f"cases/{case}")
    outputs = [printed("check", folder, "--json"), *(printed("inspect", path, "--json") for path in folder.iterdir())]
    assert '"runs"' in outputs[0]
    assert "FAKE" not in "".join(outputs)


def test_statements_keep_their_names_and_lose_their_values():
    (reading,) = read_file(shared("cases/sql-secrets-without-single-quotes/statements-after.csv")).readings
    texts = {sample.labels["text"] for sample in reading.samples if sample.labels}
    assert texts == {"SET app.jwt = ?", "SET app.api_key TO ?", "SELECT ? FROM v"}


def test_a_reader_that_redacts_nothing_leaks_nothing(tmp_path, monkeypatch):
    def careless(output):
        text = output.text.strip()
        sample = Sample(text, "value", {"note": text, text: "a", "pwd": SECRET}, None, text)
        events, checks = (Event("disk_full", None, text),), (Check(text, 1, 1),)
        return [Reading("new", (sample,), (Threshold(text, text, True),), events, (text,), checks=checks)]

    monkeypatch.setattr(formats, "LOGS", [careless])
    for value in VALUES:
        (tmp_path / "new.txt").write_text(value)
        found = read_file(tmp_path / "new.txt")
        assert found.readings[0].format == "new"
        assert not leaks(repr(found))


@pytest.mark.parametrize("is_packed", [False, True])
def test_series_that_differ_in_a_token_add_up_and_containers_stay_apart(tmp_path, is_packed):
    tokens = [sha256(letter).hexdigest() for letter in (b"a", b"b")]
    lines = ['hits_total{{uri="/reset/{}"}} 2\n', 'memory_bytes{{id="/kubepods/{0}",container_id="{0}"}} 3\n']
    (tmp_path / "app.prom").write_text("".join(line.format(token) for line in lines for token in tokens))
    (reading,) = read_file(tmp_path / "app.prom", packer=Packer() if is_packed else None).readings
    hits, *containers = with_samples(reading).samples
    assert (hits.labels, hits.value) == ({"uri": "/reset/{id}"}, 4)
    assert [sample.labels["container_id"] for sample in containers] == tokens


def test_a_run_that_a_table_names_by_its_url_loses_the_secret(tmp_path):
    rows = f"run,iterations\nhttps://shop/cart?key={SECRET},1000\npool=4,1000\n"
    document = Folder(tmp_path).write("runs.csv", rows).result()
    assert SECRET not in json.dumps(document) and "pool=4" in [run["id"] for run in document["runs"]]
