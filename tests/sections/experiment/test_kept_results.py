"""Results as people keep them: pasted into notes, named in their own words, and with side trials among them."""

import json
from pathlib import Path

import pytest
from support.sessions import Folder

from analysis.answers.capacity import figures as capacity_answer
from analysis.answers.experiment import figures as experiment_answer
from analysis.answers.lead import lead_of
from analysis.formulas.path_columns import columns_of
from analysis.sections.experiment.claims import title

AB = (Path(__file__).parents[2] / "fixtures/generators/small/ab.txt").read_text()


def k6_block(count):
    return f"""```
     data_sent......................: 10 kB  1 kB/s
     http_req_duration..............: avg=5ms min=1ms med=5ms max=9ms p(90)=7ms p(95)=8ms
     http_req_failed................: 0.00%  0 out of {count}
     http_reqs......................: {count} {count / 10}/s
     iterations.....................: {count} {count / 10}/s
     vus............................: 10     min=10 max=10
     vus_max........................: 10     min=10 max=10
```
"""


def artillery_1(rate_per_s, served_per_s, median_ms):
    count = 60 * rate_per_s
    aggregate = {
        "scenariosCreated": count,
        "codes": {"200": count},
        "latency": {"median": median_ms, "p95": 2 * median_ms},
        "rps": {"count": count, "mean": served_per_s},
        "phases": [{"duration": 60, "arrivalRate": rate_per_s}],
    }
    return json.dumps({"aggregate": aggregate})


def test_k6_summaries_in_notes_are_runs_named_by_their_headings(tmp_path):
    note = f"# Results\n\n## axum\n{k6_block(3000)}\n## flask\n{k6_block(1000)}"
    folder = Folder(tmp_path, "").write("README.md", note).write("mix.lock", '{"a": ')
    assessment = folder.assess()
    assert [run.requests.count for run in assessment.measured.runs] == [3000, 1000]
    assert str(experiment_answer.figures(assessment.measured).ranking.best) == "axum"
    assert not [finding for finding in assessment.findings if "mix.lock" in finding.fact]


def test_a_note_that_quotes_k6_adds_no_run(tmp_path):
    folder = Folder(tmp_path, "").write("README.md", k6_block(3000)).write("out.txt", k6_block(3000))
    assert len(folder.assess().measured.runs) == 1


@pytest.mark.parametrize("other", [("/flaky", "/other"), ("HTML transferred", "Total body sent: 90\nHTML transferred")])
def test_other_requests_at_other_loads_are_no_ladder(tmp_path, other):
    heavier = AB.replace(*other).replace("Level:      4", "Level:      40")
    measured = Folder(tmp_path, "").write("c4.txt", AB).write("c40.txt", heavier).assess().measured
    assert not capacity_answer.figures(measured).is_ladder
    assert experiment_answer.figures(measured).ranking is None


def test_a_rate_that_only_queues_breaks_and_a_side_trial_does_not_hide_it(tmp_path):
    folder = Folder(tmp_path, "")
    for rate_per_s, served_per_s, median_ms in [(2, 2, 100), (4, 4, 100), (8, 5, 20_000)]:
        folder.write(f"report{rate_per_s}.json", artillery_1(rate_per_s, served_per_s, median_ms))
    measured = folder.write("report4_tuned.json", artillery_1(4, 4, 101)).assess().measured
    capacity = capacity_answer.figures(measured)
    assert (capacity.held, capacity.broke, lead_of(measured)) == (4, 8, "capacity")


def test_a_rate_spelled_in_two_words_is_no_variant():
    (column,) = columns_of({"a": "5-req-s", "b": "10-requests-per-second"})
    assert (column.name, column.levels) == ("rps", {"a": 5, "b": 10})


def test_users_may_be_named_in_another_language(tmp_path):
    folder = Folder(tmp_path, "").write("usuarios_10.txt", AB).write("usuarios_50.txt", AB.replace("73.09", "70.00"))
    assert [factor.role for factor in folder.assess().measured.factors] == ["load"]


def gatling_block(label, per_s):
    return f"""{label}

================================================================================
---- Global Information --------------------------------------------------------
> request count                                       1000 (OK=1000   KO=0     )
> mean response time                                   {20_000 // per_s} (OK={20_000 // per_s}    KO=-     )
> mean requests/sec                                    {per_s} (OK={per_s}    KO=-     )
---- Response Time Distribution ------------------------------------------------
> failed                                                 0 (  0%)
================================================================================
"""


def test_gatling_summaries_are_named_by_the_lines_above_them(tmp_path):
    note = gatling_block("1 server", 100) + gatling_block("2 servers", 200)
    measured = Folder(tmp_path, "").write("notes.md", note).assess().measured
    assert str(experiment_answer.figures(measured).ranking.best).endswith("2-servers")


def test_steps_that_failed_replies_stopped_leave_the_run_a_failure(tmp_path):
    counters = {"vusers.created": 60, "http.requests": 60, "http.codes.404": 60, "errors.Failed capture or match": 60}
    report = {"aggregate": {"counters": counters, "firstMetricAt": 1.7e12, "lastMetricAt": 1.7e12 + 60_000}}
    assert Folder(tmp_path, "").write("report.json", json.dumps(report)).assess().verdict == "fail"


def test_variants_that_cannot_be_ranked_do_not_hide_a_failure(tmp_path):
    folder = (
        Folder(tmp_path, "").write("axum.txt", AB).write("flask.txt", AB.replace("Level:      4", "Level:      40"))
    )
    assert lead_of(folder.assess().measured) == "verdict"


def test_variants_that_only_failed_are_no_tie(tmp_path):
    failed = AB.replace("Non-2xx responses:      10", "Non-2xx responses:      40")
    folder = Folder(tmp_path, "").write("axum.txt", failed).write("flask.txt", failed.replace("73.09", "70.00"))
    measured = folder.assess().measured
    assert lead_of(measured) == "verdict"
    experiment = experiment_answer.figures(measured)
    assert "no request to axum and flask succeeded" in title(experiment, experiment.ranking).lower()


def test_a_steady_stage_does_not_hold_a_load_at_which_its_run_failed(tmp_path):
    """Twelve users, whose failures all come while they join."""
    rows = ["timeStamp,elapsed,label,responseCode,threadName,success,grpThreads,allThreads"]
    for second, crowd in enumerate([*range(1, 13), *[12] * 60]):
        reply = "500,t-{},false" if crowd == 11 else "200,t-{},true"
        rows += [
            f"{1_700_000_000_000 + 1000 * second + user},10,home,{reply.format(user)},{crowd},{crowd}"
            for user in range(crowd)
        ]
    assessment = Folder(tmp_path, "").write("run.jtl", "\n".join(rows) + "\n").assess()
    assert (assessment.verdict, capacity_answer.figures(assessment.measured).held) == ("fail", None)
