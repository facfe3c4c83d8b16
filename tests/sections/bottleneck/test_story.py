"""The claim, its proof and the next step, each said once and briefly."""

import re

import pytest
from pytest import approx
from support import LAB_ORDERS, ROOT, shared
from support.services import LIGHT, service
from support.sessions import Folder

from analysis import open_session
from analysis.drawing import labels

SLOW = {"hold": 100, "cpu": 1}


def strips(plot, tone):
    (panel,) = plot.panels
    return [datum for mark in panel.marks if (mark.kind, mark.tone) == ("strips", tone) for datum in mark.data]


def rows(plot):
    """The length and the label of each bar, by its name."""
    (panel,) = plot.panels
    return {panel.y.names[datum.y]: (datum.x, datum.label) for datum in panel.marks[-1].data}


@pytest.mark.parametrize(
    ("light", "heavy", "sizes", "cause"),
    [
        (LIGHT, SLOW | {"locks": 80, "acquire": 300, "outside": 500}, {"threads": 16}, "lock wait"),
        ({"hold": 380, "cpu": 1, "locks": 360}, SLOW | {"locks": 80, "acquire": 300}, {}, "lock wait"),
        (SLOW, SLOW | {"acquire": 290, "outside": 900}, {"threads": 16}, "pool queue"),
        (LIGHT | {"calls": 30, "rest": 200}, LIGHT | {"calls": 130, "rest": 200}, {}, "other services"),
        (LIGHT, SLOW | {"gc": 15, "acquire": 300}, {}, "GC"),
    ],
)
def test_the_cause_has_the_longest_bar_beside_any_victim_or_steady_part(tmp_path, light, heavy, sizes, cause):
    bars = rows(open_session(service(tmp_path, light, heavy, **sizes).path).bottleneck.exhibits.proof)
    longest, *others = sorted(bars, key=bars.get, reverse=True)
    assert longest == cause and all(bars[name][0] < bars[cause][0] / 2 for name in others)


def test_a_lock_has_the_colour_inside_the_opened_hold_and_the_pool_is_a_victim(tmp_path):
    chapter = open_session(service(tmp_path, heavy=SLOW | {"locks": 80, "acquire": 300}).path).bottleneck
    assert re.fullmatch(r"Row locks cap throughput at about \d+ orders/s", chapter.words.title)
    assert chapter.words.todo.endswith("A larger pool would only lengthen the queue.")
    proof = chapter.exhibits.proof
    (lock,) = strips(proof, "invalid")
    names = proof.panels[0].y.names
    assert (names[lock.y], lock.x) == ("lock wait", approx(80))
    assert proof.caption.startswith("UPDATE stock SET n = ?\nAs a result: pool queue (victim) +300 ms\nRuled out: ")
    on_a_phone = labels.place(proof.panels[0], 170, proof.panels[0].height_px)
    assert len(on_a_phone) == len(names) and list(map(labels.shortened, names)) == names


def test_a_full_cpu_is_proved_by_how_busy_each_resource_was(tmp_path):
    light, heavy = LIGHT | {"cpu": 25, "rest": 25}, SLOW | {"cpu": 25, "rest": 200, "acquire": 100}
    proof = open_session(service(tmp_path, light, heavy).path).bottleneck.exhibits.proof
    (cpu,) = strips(proof, "invalid")
    assert proof.panels[0].y.names[cpu.y] == "CPU" and "pool (victim)" in proof.caption


def test_other_pool_sizes_are_the_evidence_and_are_not_advised_as_an_experiment():
    words = open_session(LAB_ORDERS).bottleneck.words
    assert words.title.startswith("With pool 10: the connection pool caps") and words.code[0] == "bottleneck"
    assert "a pool of 5 carried 85.4 orders/s, and a pool of 10 carried 146" in words.answer
    assert words.todo == "Use a pool of 20, which held this load."


@pytest.mark.parametrize("without", [(), ("mysql",)])
def test_only_a_confirmed_cause_rules_a_larger_pool_out(tmp_path, without):
    plan = open_session(service(tmp_path, heavy=SLOW | {"locks": 80, "acquire": 300}, without=without).path).plan
    assert plan.words.title.startswith("No pool size") == (not without)


def test_an_idle_pool_is_said_to_be_idle_and_has_no_headroom_in_thousands(tmp_path):
    pool = open_session(Folder(tmp_path).run("m1", hold_ms=3).path).pool
    assert pool.words.title == "The pool of 10 met demand, and was 6% busy"
    assert "6% busy" in pool.table().markdown() and "3% busy" in pool.what_if(pool_size=20).answer
    assert pool.exhibits.proof.controls is None and len(pool.exhibits.proof.panels) == 1


def test_the_forecasts_curve_is_not_capped_at_the_tested_rate(tmp_path):
    plan = open_session(service(tmp_path, SLOW, SLOW | {"acquire": 290}).path).plan
    (line,) = [mark for mark in plan.exhibits.plots[0].panels[0].marks if getattr(mark, "kind", "") == "line"]
    assert plan.result.rate_per_s == 100 and {point.x: point.y for point in line.data}[16] == approx(160, rel=0.01)


def test_another_generators_sections_have_none_of_k6s_words():
    book = open_session(ROOT / "tests/fixtures/generators/locust/full")
    told = [getattr(book, topic).words for topic in ("bottleneck", "pool", "plan")]
    said = " ".join(text for words in told for text in (words.title, words.answer, words.todo, *words.notes))
    assert re.findall(r"k6|VUs?\b|Hikari|JVM", said) == []


@pytest.mark.parametrize(("topic", "most_words"), [("bottleneck", 80), ("pool", 60), ("plan", 55)])
def test_a_small_pool_is_told_briefly_and_only_the_bottleneck_advises_on_it(topic, most_words):
    words = getattr(open_session(shared("sessions/shop-pool")), topic).words
    said = " ".join([words.title, words.answer, words.todo, *(finding.message for finding in words.findings)])
    assert len(said.split()) <= most_words and ("try a pool of 12" in said) == (topic == "bottleneck")


def test_a_limit_below_a_rate_that_held_is_a_collapse_and_no_cap():
    """It held 8 a second, and finished 7.8 of the 70 that were then asked."""
    book = open_session(shared("sessions/shop-gc"))
    assert book.bottleneck.words.title == "Garbage collection cuts throughput to about 7.8 iterations/s under overload"
    assert book.capacity.exhibits.proof.title == "Throughput stops following the load"


def test_a_system_that_does_as_much_under_overload_is_capped(tmp_path):
    folder = Folder(tmp_path, "load: {duration: 10s}\n").run("rate100", iterations=1000)
    folder.run("rate200", iterations=1990, dropped=10, hold_ms=25.05)
    folder.run("rate300", iterations=1990, dropped=1010, hold_ms=25.05, median_ms=200)
    assert folder.assess().words["bottleneck"].title == "The connection pool caps throughput at about 196 orders/s"


def test_a_larger_pool_that_changed_nothing_is_not_blamed_where_requests_fail_at_every_load(tmp_path):
    folder = Folder(tmp_path, "load: {duration: 10s}\n")
    for size, rate, done, hold_ms in [
        (10, 100, 1000, 25),
        (10, 300, 1960, 25),
        (20, 100, 1000, 25),
        (20, 300, 1970, 50),
    ]:
        requests = {
            "http_reqs": {"count": done, "rate": done / 12},
            "http_req_failed": {"passes": 0.6 * done, "fails": 0.4 * done, "value": 0.6},
        }
        counts = {"iterations": done, "dropped": 10 * rate - done, "median_ms": 60 if rate == 100 else 900}
        folder.run(f"pool{size}-rate{rate}", size=size, hold_ms=hold_ms, **counts, **requests)
    assert folder.result()["bottleneck"]["resource"] == "unknown"
