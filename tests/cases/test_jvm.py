"""A JVM's pauses and heap, and a process that two exporters report."""

import pytest
from pytest import approx
from support import shared
from support.sessions import START_S, Folder, codes, finding, iso, prometheus_range, result, runs_of

MIB = 2**20


def case(name):
    return result(shared(f"cases/{name}"))


def resource(document, name):
    (run,) = document["runs"]
    (row,) = [row for row in run["resources"] if row["resource"] == name]
    return row


def soak(path):
    """A run of 100 s from START_S, at 10 iterations a second."""
    folder = Folder(path, "load: {rate: 10, duration: 100s}").run("soak", hold_ms=None, whole_s=100, timed=False)
    return folder.write("soak/times.tsv", f"start\t{iso(START_S)}\nend\t{iso(START_S + 100)}\n")


def log(seconds, text=lambda _: "GC(1) Pause Young (Normal) 9M->5M(64M) 500.0ms", born_s=-5):
    uptime = (lambda at_s: f"[{at_s - born_s:.3f}s]") if born_s else (lambda _: "")
    return "".join(f"[{iso(START_S + at_s)}]{uptime(at_s)} {text(at_s)}\n" for at_s in seconds)


@pytest.mark.parametrize(
    ("name", "utilisation"),
    [
        ("gc-serial-full-inside-young", 0.435),
        ("gc-rotated-logs", 0.507),  # 0.511 with the part of a pause that lies outside the load
        ("gc-zgc-stalls", 0.26),
        ("gc-two-libraries", 0.301),
    ],
)
def test_a_moment_is_paused_once(name, utilisation):
    assert resource(case(name), "gc")["utilisation"] == approx(utilisation, abs=0.004)


@pytest.mark.parametrize(
    ("files", "utilisation"),
    [
        ({"old.log": log(range(1, 51)), "new.log": log(range(51, 101))}, 0.5),
        ({"gc.log.0": log(range(1, 51), born_s=None), "gc.log": log(range(51, 101), born_s=None)}, 0.5),
        ({"a.log": log(range(1, 101)), "b.log": log(range(2, 101, 2))}, 0.5),
        ({"a.log": log(range(1, 51)), "b.log": log(range(51, 101), born_s=-900)}, 0.25),
        ({"gc.log": log([0.25, 100.25])}, 0.005),
    ],
    ids=["renamed", "no uptime", "replicas", "two processes", "pauses across the ends"],
)
def test_files_are_one_jvms_only_where_they_follow_each_other(tmp_path, files, utilisation):
    folder = soak(tmp_path)
    for name, text in files.items():
        folder.write(name, text)
    assert resource(folder.result(), "gc")["utilisation"] == approx(utilisation)


def test_threads_that_stall_together_count_once(tmp_path):
    stalls = [log(range(1, 101), lambda _, ms=ms: f"Allocation Stall (exec-{ms}) {ms}.000ms") for ms in (300, 200)]
    document = soak(tmp_path).write("gc.log", "".join(stalls)).result()
    assert resource(document, "gc")["utilisation"] == approx(0.3)


def test_a_heap_with_gigabytes_to_grow_into_is_not_about_to_fill():
    assert "heap_growing" not in codes(case("gc-heap-can-still-grow"))


@pytest.mark.parametrize(
    ("opening", "kind", "size_mib", "outlook"),
    [
        ("Heap Max Capacity: 1G", "Young", 256, "reach 1 GiB"),
        ("Heap address: 0x00000000c0000000, size: 1024 MB, Compressed Oops mode: 32-bit", "Young", 256, "reach 1 GiB"),
        ("Using G1", "Young", 256, "does not say how large"),
        ("Using G1", "Full", 256, "does not say how large"),
        ("Using G1", "Full", 128, "reach 128 MiB"),
    ],
)
def test_a_heaps_size_is_not_its_limit(tmp_path, opening, kind, size_mib, outlook):
    pauses = log(range(1, 100), lambda at_s: f"GC({at_s}) Pause {kind} 125M->{20 + at_s}M({size_mib}M) 5.0ms")
    document = soak(tmp_path).write("gc.log", log([-4], lambda _: opening) + pauses).result()
    assert outlook in finding(document, "heap_growing")["message"]


def test_two_scrapes_show_a_heap_that_full_collections_left_full():
    message = finding(case("heap-full-at-the-end"), "heap_growing")["message"]
    assert "from 29.6 MiB to 164 MiB" in message and "reach 171 MiB" in message and "did not free it" in message


@pytest.mark.parametrize(("live_mib", "restarts", "grows"), [(95, False, True), (40, False, False), (95, True, False)])
def test_two_scrapes_of_opentelemetry_do_too(tmp_path, live_mib, restarts, grows):
    folder, area = soak(tmp_path), '{jvm_memory_pool_name="G1 Old Gen"}'
    for side, mib, started_s in (("before", 20, START_S - 50), ("after", live_mib, START_S - 50 + 60 * restarts)):
        folder.write(
            f"soak/app-{side}.prom",
            f"jvm_memory_used_after_last_gc_bytes{area} {mib * MIB}\njvm_memory_limit_bytes{area} {100 * MIB}\n"
            f"process_start_time_seconds {started_s}\n",
        )
    assert ("heap_growing" in codes(folder.result())) == grows


def test_a_pool_under_two_scopes_is_one_pool():
    pool = runs_of(case("two-exporters-one-scrape"))["m1"]["pool"]
    assert (pool["size"], pool["hold_ms"]) == (10, approx(40))


def test_a_timer_that_is_born_during_the_run_does_not_displace_the_other_librarys(tmp_path):
    folder = soak(tmp_path).write("soak/app-before.prom", 'jvm_gc_collection_seconds_sum{gc="Copy"} 0\n')
    folder.write(
        "soak/app-after.prom", 'jvm_gc_pause_seconds_sum{cause="x"} 20\njvm_gc_collection_seconds_sum{gc="Copy"} 20\n'
    )
    assert resource(folder.result(), "gc")["utilisation"] == approx(0.2)


def test_two_libraries_in_an_export_time_the_same_pauses(tmp_path):
    points = [(START_S + at_s, at_s / 5) for at_s in range(0, 101, 10)]
    names = {"jvm_gc_pause_seconds_sum": "cause", "jvm_gc_duration_seconds_sum": "jvm_gc_name"}
    series = [({"__name__": name, "instance": "app:80", label: "x"}, points) for name, label in names.items()]
    document = soak(tmp_path).write("gc.json", prometheus_range(*series)).result()
    assert resource(document, "gc")["utilisation"] == approx(0.2)


def test_a_pool_scraped_on_two_ports_is_one_pool(tmp_path):
    folder = Folder(tmp_path).run("m1")
    for side, count in (("before", 100), ("after", 2100)):
        values = {"max": 10, "use_time_milliseconds_count": count, "use_time_milliseconds_sum": 25 * count}
        lines = (f'db_client_connections_{name}{{pool_name="Main"}} {value}\n' for name, value in values.items())
        folder.write(f"m1/app-9464-{side}.prom", "".join(lines))
    assert runs_of(folder.result())["m1"]["pool"]["size"] == 10
