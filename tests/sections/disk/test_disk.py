import pytest
from pytest import approx
from support.sessions import START_S, Folder, codes, finding, iso, missing, scrape

from analysis.answers.disk.figures import figures
from analysis.formulas.room import bytes_needed, runs_that_fit

KIB = 1024


@pytest.fixture
def folder(tmp_path):
    """1,000 KiB in use, then runs of 1,000 orders that cost 1 and 3 KiB each."""
    return Folder(tmp_path / "s").run("m1", grows_kib=1000).run("m2", grows_kib=3000)


def growth_kib(document):
    return [run["disk"]["growth_bytes"] and run["disk"]["growth_bytes"] / KIB for run in document["runs"]]


def disk_of(folder, *settings):
    return figures(folder.assess(*settings).measured)


def df(used, available, others=""):
    return f"Filesystem 1K-blocks Used Available Use% Mounted on\n{others}/dev/sdb 99999 {used} {available} 9% /data\n"


def test_cost_fit_and_forecast(folder):
    disk = folder.result("disk.usable=12000KiB")["disk"]
    assert (disk["fixed_bytes"], disk["bytes_per_order"], disk["bytes_per_order_range"]) == (
        1000 * KIB,
        2 * KIB,
        [KIB, 3 * KIB],
    )
    assert (disk["orders_that_fit"], disk["runs_that_fit"]) == (5500, 5.5)
    # 7,000 KiB are left after run 2, which is three runs and half of run 6.
    assert (disk["filled_in_run"], disk["fills_in_run_number"]) == (None, 6)
    assert disk_of(folder, "disk.usable=12000KiB").fills_in_run_range == (5, 10)


def test_a_volume_about_to_fill_is_a_finding(folder):
    assert "fills in run 4" in finding(folder.result("disk.usable=8000KiB"), "disk_nearly_full")["message"]
    assert "disk_nearly_full" not in codes(folder.result("disk.usable=10000KiB"))


def test_growth_runs_on_to_the_next_opening_reading_but_never_back(folder):
    assert growth_kib(folder.write("m2/du-before.txt", "2500\t/var/lib/mysql\n").result()) == [1500, 2500]
    assert growth_kib(folder.write("m2/du-before.txt", "1500\t/var/lib/mysql\n").result()) == [1000, 3500]


def test_a_run_that_the_manifest_leaves_out_is_not_charged_to_its_neighbour(folder):
    folder.run("m3", grows_kib=500)
    assert growth_kib(folder.result("runs=[{id: m1, files: m1}, {id: m3, files: m3}]")) == [1000, 500]


@pytest.mark.parametrize("grows_kib", [0, -700])
def test_use_that_does_not_grow_is_never_free_space(folder, grows_kib):
    document = folder.run("m3", grows_kib=grows_kib).result()
    assert document["disk"]["bytes_per_order"] == 2 * KIB
    assert finding(document, "disk_did_not_grow")["run"] == "m3"
    assert missing(document["runs"][2], "disk.bytes_per_order")[0] == "void"


def test_an_empty_reading_is_unreadable_and_not_zero(folder):
    document = folder.write("m2/du-after.txt", "").result()
    assert growth_kib(document) == [1000, None]
    assert missing(document["runs"][1], "disk.growth_bytes") == ("unreadable", "m2/du-after.txt is empty")


@pytest.mark.parametrize(("after_s", "verdict"), [(65, "invalid"), (90, "valid")])
def test_the_run_in_which_it_filled_is_left_out(folder, after_s, verdict):
    line = (
        f"{iso(START_S + after_s)} 9 [ERROR] [MY-000035] [Server] Disk is full writing './binlog.000002' (OS errno "
        "28)\n"
    )
    document = folder.write("mysqld.log", line).result("disk.usable=5000KiB")
    disk = document["disk"]
    assert (disk["filled_in_run"], disk["bytes_per_order"], disk["bytes_per_order_until_full"]) == ("m2", KIB, 2 * KIB)
    assert document["runs"][1]["verdict"] == verdict


def test_a_series_alone_gives_growth_and_the_moment_it_filled(tmp_path):
    used = {0: 1000, 20: 1800, 40: 2000, 60: 2000, 80: 2700, 100: 3000, 120: 3000}
    rows = "".join(f"{START_S + after_s},{kib * KIB}\n" for after_s, kib in used.items())
    document = (
        Folder(tmp_path)
        .run("m1")
        .run("m2")
        .write("volume.csv", f"time,used_bytes\n{rows}")
        .result("disk.usable=3000Ki")
    )
    assert (growth_kib(document), document["disk"]["filled_in_run"]) == ([1000, 1000], "m2")
    assert (
        "between 08:01:20 and 08:01:40 UTC, after the load window of m2" in finding(document, "disk_filled")["message"]
    )


def test_df_gives_the_usable_size_without_reserved_space_and_the_volume_that_grew(tmp_path):
    root = "/dev/sda 500000 300000 150000 67% /\n"
    folder = (
        Folder(tmp_path)
        .run("m1")
        .write("m1/df-before.txt", df(1000, 9000, root))
        .write("m1/df-after.txt", df(3000, 7000, root))
    )
    disk = folder.result()["disk"]
    assert (disk["usable_bytes"], disk["bytes_per_order"], disk["runs_that_fit"]) == (10_000 * KIB, 2 * KIB, 4.5)


def test_two_volumes_that_grew_need_a_choice(tmp_path):
    folder = Folder(tmp_path).run("m1")
    folder.write("m1/df-before.txt", df(1000, 9000, "/dev/sda 500000 3000 150000 2% /\n"))
    folder.write("m1/df-after.txt", df(3000, 7000, "/dev/sda 500000 8000 145000 5% /\n"))
    assert folder.result()["disk"]["bytes_per_order"] is None
    assert "Set `disk.path`" in finding(folder.result(), "volume_unclear")["message"]
    assert folder.result("disk.path=/data/mysql")["disk"]["bytes_per_order"] == 2 * KIB


def test_du_parents_include_their_children(folder):
    folder.write("m2/du-after.txt", "4000\t/var/lib/mysql/shop\n5000\t/var/lib/mysql\n")
    assert growth_kib(folder.result()) == [1000, 3000]


def test_binary_logs_are_subtracted_by_file_so_a_purge_does_not_hide_writes(folder):
    folder.write("m1/binlogs-before.tsv", "Log_name\tFile_size\nbinlog.000001\t900000\nbinlog.000002\t1000\n")
    folder.write("m1/binlogs-after.tsv", "Log_name\tFile_size\nbinlog.000002\t501000\nbinlog.000003\t12000\n")
    assert folder.result()["runs"][0]["disk"]["binlog_bytes"] == 512_000
    assert disk_of(folder).binlog_share == approx(0.5)
    folder.write("m1/binlogs-after.tsv", "Log_name\tFile_size\nbinlog.000003\t12000\n")
    assert missing(folder.result()["runs"][0], "disk.binlog_bytes")[0] == "void"


def test_du_outranks_a_table(folder):
    document = folder.write("runs.csv", "run,disk_before_bytes\nm1,1000\nm2,2000\n").result()
    assert document["disk"]["fixed_bytes"] == 1000 * KIB
    assert "Check the table's unit" in finding(document, "table_disagrees")["message"]
    assert folder.assess().words["trust"].title == "Some sources disagree"


def test_the_disk_needed_is_the_inverse_of_the_runs_that_fit():
    assert (bytes_needed(200, 0.01, 10_000, 8), runs_that_fit(1000, 200, 0.01, 10_000)) == (1000, 8)


@pytest.mark.parametrize(
    ("usable_kib", "runs"), [(12_320, "5.7"), (12_940, "5.9"), (910_400, "454"), (95_831_000, "over 47,000")]
)
def test_a_run_that_does_not_quite_fit_is_not_counted(folder, usable_kib, runs):
    assert folder.result(f"disk.usable={usable_kib}KiB")["answers"]["disk"].startswith(
        f"The volume holds {runs} full runs."
    )


def test_orders_since_the_last_reading_count_towards_the_forecast(folder):
    disk = disk_of(folder.run("m3"))
    assert disk.known and disk.used_at_end_bytes == 7000 * KIB
    assert disk_of(folder.write("m3/du-before.txt", "5000\t/var/lib/mysql\n")).used_at_end_bytes == 7000 * KIB


def test_late_writes_are_given_as_a_share(folder):
    disk = disk_of(folder.write("m2/du-before.txt", "2500\t/var/lib/mysql\n"))
    assert [run.late_bytes for run in disk.runs] == [500 * KIB, 0]
    assert disk.late_share == 0.125


@pytest.mark.parametrize(("orders_between", "growth"), [(200, 1500), (300, 1000)])
def test_a_counter_that_follows_the_orders_shows_a_run_that_was_not_kept(folder, orders_between, growth):
    second = 1050 + orders_between
    for name, count in {"m1/sales-before": 50, "m1/sales-after": 1050, "m2/sales-before": second}.items():
        folder.write(f"{name}.prom", f"# TYPE sales_total counter\nsales_total {count}\n")
    assert growth_kib(folder.write("m2/du-before.txt", "2500\t/var/lib/mysql\n").result())[0] == growth


@pytest.mark.parametrize(("lent_between", "growth"), [(1700, 1500), (1900, 1000)])
def test_so_does_a_whole_runs_worth_of_acquisitions(folder, lent_between, growth):
    folder.write("m2/app-before.prom", scrape(2100 + lent_between, 99)).write(
        "m2/du-before.txt", "2500\t/var/lib/mysql\n"
    )
    assert growth_kib(folder.result())[0] == growth


@pytest.mark.parametrize(("usable_kib", "filled"), [(2001, "m1"), (4000, "m2"), (5001, "m2"), (6000, None)])
def test_readings_that_reach_the_usable_size_name_the_run(folder, usable_kib, filled):
    assert folder.result(f"disk.usable={usable_kib}KiB")["disk"]["filled_in_run"] == filled


@pytest.mark.parametrize(("after_s", "filled"), [(30, "m1"), (72 + 800, "m2"), (72 + 1000, None)])
def test_a_disk_that_fills_after_the_last_drain_is_no_runs_doing(folder, after_s, filled):
    line = f"{iso(START_S + after_s)} 9 [ERROR] [MY-000035] [Server] Disk is full writing './binlog.000002'\n"
    assert folder.write("mysqld.log", line).result()["disk"]["filled_in_run"] == filled


def test_an_error_log_with_no_full_disk_is_still_evidence(folder):
    folder.write("mysqld.log", f"{iso(START_S)} 0 [System] [MY-010116] [Server] mysqld starting as process 7\n")
    assert {source["use"] for source in folder.result()["sources"]} == {"used"}


def test_a_binary_log_that_was_reset_is_void(folder):
    folder.write("m1/binlogs-before.tsv", "Log_name\tFile_size\nbinlog.000001\t900000\n")
    folder.write("m1/binlogs-after.tsv", "Log_name\tFile_size\nbinlog.000001\t157\nbinlog.000002\t12000\n")
    assert missing(folder.result()["runs"][0], "disk.binlog_bytes")[0] == "void"


def test_a_volume_that_was_grown_is_judged_by_its_first_size(tmp_path):
    folder = Folder(tmp_path).run("m1").write("m1/df-before.txt", df(1000, 9000))
    assert folder.write("m1/df-after.txt", df(3000, 87_000)).result()["disk"]["usable_bytes"] == 10_000 * KIB


@pytest.mark.parametrize(("df_growth", "warned"), [(1100, False), (3000, True)])
def test_other_writers_on_the_volume_are_a_finding_and_du_can_be_chosen(tmp_path, df_growth, warned):
    folder = Folder(tmp_path).run("m1").write("m1/df-before.txt", df(5000, 9000))
    folder.write("m1/df-after.txt", df(5000 + df_growth, 9000 - df_growth))
    folder.write("m1/du-before.txt", "1000\t/data/mysql\n").write("m1/du-after.txt", "2000\t/data/mysql\n")
    assert (growth_kib(folder.result()), "df_and_du_disagree" in codes(folder.result())) == ([df_growth], warned)
    chosen = folder.result("disk.path=/data/mysql")
    # What else is on the volume still takes room.
    assert (growth_kib(chosen), chosen["disk"]["fixed_bytes"], chosen["findings"]) == ([1000], 5000 * KIB, [])


def test_a_volume_that_barely_moved_is_not_the_databases(tmp_path):
    folder = Folder(tmp_path).run("m1").write("m1/df-before.txt", df(1000, 9000, "/dev/sda 9000 3000 6000 2% /\n"))
    folder.write("m1/df-after.txt", df(3000, 7000, "/dev/sda 9000 3100 5900 2% /\n"))
    assert growth_kib(folder.result()) == [2000]


def test_a_series_opens_with_its_last_sample_before_the_run(tmp_path):
    rows = "".join(f"{START_S + after_s},{kib * KIB}\n" for after_s, kib in {-15: 1000, 5: 1400, 25: 2000}.items())
    assert growth_kib(Folder(tmp_path).run("m1").write("volume.csv", f"time,used_bytes\n{rows}").result()) == [1000]


def test_du_of_two_folders_that_are_both_called_dot_adds_up(tmp_path):
    folder = Folder(tmp_path).run("m1")
    for name, kib in {"data-before": 1000, "data-after": 1500, "binlog-before": 200, "binlog-after": 500}.items():
        folder.write(f"m1/du-{name}.txt", f"{kib}\t.\n")
    assert growth_kib(folder.result()) == [800]


def test_df_that_shows_what_du_does_adds_nothing_to_it(folder):
    assert folder.write("df.txt", df(5100, 9000)).result()["disk"]["fixed_bytes"] == 1000 * KIB


def test_the_cost_until_full_needs_every_runs_orders(folder):
    disk = folder.write("m1/summary.json", "").result("disk.usable=4000KiB")["disk"]
    assert (disk["filled_in_run"], disk["bytes_per_order_until_full"]) == ("m2", None)


@pytest.mark.parametrize(("usable", "is_told"), [("900KiB", True), ("1GiB", False)])
def test_a_volume_said_to_be_smaller_than_its_first_reading_is_doubted(folder, usable, is_told):
    assert ("usable_too_small" in codes(folder.result(f"disk.usable={usable}"))) == is_told
