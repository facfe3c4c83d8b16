"""CPU and memory from samplers. A run's load is from 08:00:02 to 08:00:12 UTC on 15 January 2027."""

import pytest
from support import shared
from support.sessions import START_S, Folder, codes, finding

from analysis import open_session
from analysis.errors import InputError
from analysis.measures.hosts import usage_in
from analysis.measures.resources.scope import Scope
from analysis.session import read_session

HEADER = "UID PID %usr %CPU CPU RSS Command"


def pidstat(date="01/15/27", clock="08:00:{:02}", mark=".", commands=("node", "postgres", "postgres", "k6")):
    """The first command uses half a core in the load and 90% in its last second; the others 10% each."""
    lines = [f"Linux 6.1.0 (app-1) \t{date} \t_x86_64_\t(4 CPU)", ""]
    for second in range(1, 15):
        lines += ["", f"{clock.format(second - 1)} {HEADER}"]
        for pid, command in enumerate(commands):
            used = 10 if pid else 90 if second == 12 else 50 if 3 <= second < 12 else 0
            if used:
                lines.append(f"{clock.format(second)} 0 {pid + 1} 0{mark}00 {used}{mark}00 1 {second * 1024} {command}")
    return "\n".join([*lines, f"Average: {HEADER}", "Average: 0 1 0.00 99.00 - 1 node", ""])


def vmstat(zone="UTC", stamp=" 2027-01-15 08:00:{:02}"):
    rows = [f"2 0 0 9 9 9 0 0 0 0 5 5 {40 if n else 1} 10 {30 if n else 69} 5 15{stamp.format(n)}" for n in range(14)]
    return "\n".join(
        ["procs --memory--", f" r b swpd free buff cache si so bi bo in cs us sy id wa st {zone}", *rows, ""]
    )


def with_file(tmp_path, text, name="m1/saved.txt"):
    return Folder(tmp_path).run("m1", hold_ms=None).write(name, text)


def usage(folder, *settings, span_s=None):
    found = usage_in(Scope(read_session(folder.path, None, settings).runs[0], (), 1, 1, span_s).evidence)
    return {cpu.target: cpu for cpu in found.consumers}, found.hosts


@pytest.mark.parametrize(
    "written",
    [
        {},
        {"date": "2027-01-15", "clock": "17:00:{:02}"},
        {"date": "01/15/2027", "clock": "01:30:{:02} PM"},
        {"date": "01/15/2027", "clock": "12:00:{:02} AM"},
        {"date": "15.01.2027", "clock": "09:00:{:02}", "mark": ","},
        {"date": "2027年01月15日", "clock": "17時00分{:02}秒"},
        {"date": "01/14/27", "clock": "22:00:{:02}"},
    ],
)
def test_pidstat_gives_the_same_in_any_zone_and_locale(tmp_path, written):
    found, (host,) = usage(with_file(tmp_path, pidstat(**written)))
    node, postgres = found["node"], found["postgres"]
    assert (node.used_cores, node.peak_cores, node.peak_memory_bytes) == pytest.approx((0.54, 0.9, 12 * 2**20))
    assert (postgres.used_cores, postgres.busiest_cores) == pytest.approx((0.2, 0.1))
    assert (node.in_load, host.name, host.cores) == (True, "app-1", 4)
    assert [cpu.role for cpu in found.values()] == ["service", "database", "generator"]


def test_a_span_has_its_own_mean_and_an_unlisted_process_was_idle(tmp_path):
    folder = with_file(tmp_path, pidstat())
    assert usage(folder, span_s=(START_S + 10, START_S + 14))[0]["node"].used_cores == pytest.approx(1.4 / 4)


@pytest.mark.parametrize("text", [pidstat(date="01/20/27"), pidstat(clock="08:07:{:02}")])
def test_a_file_that_meets_the_load_in_no_zone_gives_its_whole_mean(tmp_path, text):
    folder = with_file(tmp_path, text)
    node = usage(folder)[0]["node"]
    assert (node.used_cores, node.in_load) == (pytest.approx(5.4 / 14), False)
    assert "m1/saved.txt" in finding(folder.result(), "not_on_timeline")["message"]


def test_a_rival_leaves_the_service_unknown_until_the_manifest_names_it(tmp_path):
    folder = with_file(tmp_path, pidstat(commands=("shop", "indexer", "java -Dkey=x -jar /opt/ApacheJMeter.jar")))
    roles = {name: cpu.role for name, cpu in usage(folder)[0].items()}
    assert roles == {"shop": None, "indexer": None, "java ApacheJMeter.jar": "generator"}
    assert [cpu.role for cpu in usage(folder, "processes.sh*=service")[0].values()] == ["service", "other", "generator"]


@pytest.mark.parametrize(
    ("text", "is_placed"),
    [
        (vmstat(), True),
        (vmstat("KST", " 2027-01-15 17:00:{:02}"), True),
        (vmstat("IST", " 2027-01-15 13:30:{:02}"), True),
        (vmstat("", ""), False),
    ],
)
def test_vmstat_gives_use_and_steal_without_its_row_since_boot(tmp_path, text, is_placed):
    folder = with_file(tmp_path, text)
    (host,) = usage(folder)[1]
    assert (host.used_share, host.steal_share) == pytest.approx((0.5, 0.15))
    assert host.in_load is is_placed
    assert ("not_on_timeline" in codes(folder.result())) is not is_placed


def test_sar_gives_the_host_and_keeps_each_core(tmp_path):
    lines = ["Linux 6.1.0 (db) \t01/15/27 \t_x86_64_\t(2 CPU)", "08:00:00 CPU %user %iowait %steal %idle"]
    for second in range(1, 13):
        lines += [f"08:00:{second:02} all 60.00 5.00 10.00 25.00", f"08:00:{second:02} 0 100.00 0.00 0.00 0.00"]
    lines += ["08:00:00 kbmemused %memused", "08:00:05 1024 25.00", "08:00:10 2048 50.00", ""]
    (host,) = usage(with_file(tmp_path, "\n".join(lines)))[1]
    assert (host.used_share, host.steal_share, host.peak_memory_share) == pytest.approx((0.6, 0.1, 0.5))


def test_a_recorded_node_service_fills_one_core_of_a_host_that_is_not_full():
    heavy = usage_in(read_session(shared("sessions/node-cpu")).runs[1])
    node = heavy.consumers[0]
    assert (node.target, node.role, node.used_cores) == ("node", "service", pytest.approx(0.91, abs=0.02))
    assert heavy.hosts[0].used_share < 0.6


DOCKER = "{percent:.2f}%{gap}{second}MiB / 2GiB{gap}5.00%{gap}1.5MB / 2kB{gap}0B / 0B"
DOCKER_JSON = '{{"BlockIO":"0B / 0B","CPUPerc":"{percent}%","MemUsage":"{second}MiB / 2GiB","Name":"shop-api-1"}}'


def looped(header, row, gap="   "):
    """Each second: 1.5 cores in the load and none outside it, and one more MiB."""
    cores = {second: 1.5 if 3 <= second <= 12 else 0 for second in range(15)}
    rows = (
        row.format(second=second, unix=START_S + second, percent=100 * used, milli=round(1000 * used), gap=gap)
        for second, used in cores.items()
    )
    return "\n".join([*filter(None, [header]), *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        looped("timestamp,container,cpu%,mem_usage,mem%,net_io,block_io", "{unix},shop-api-1," + DOCKER, ","),
        looped("", "{unix}\nCONTAINER ID   NAME   CPU %   MEM USAGE / LIMIT\n0123456789ab   shop-api-1   " + DOCKER),
        looped("", "17:00:{second:02} shop-api-1 " + DOCKER, "\t"),
        looped("", "Fri Jan 15 08:00:{second:02} UTC 2027\n" + DOCKER_JSON),
        looped("", "## 2027-01-15T08:00:{second:02}Z\nNAME CPU(cores) MEMORY(bytes)\nshop-api-1 {milli}m {second}Mi"),
        looped("seconds,container,cpu%,mem_usage", "{second},shop-api-1,{percent}%,{second}MiB / 2GiB"),
        looped("ts;container;cpu%;mem_usage", "{unix};shop-api-1;{percent:.0f},00%;{second},0MiB / 2GiB"),
        looped("ts,container,cpu_pct,mem_mib", "{unix},shop-api-1,{percent},{second}"),
        looped("elapsed_s;pod;CPU (millicores);memory", "{second};shop-api-1;{milli};{second} MiB"),
        looped("", '{{"time":{unix},"container":"shop-api-1","cpu":{{"percent":{percent}}},"rssMiB":{second}}}'),
    ],
)
def test_a_container_is_the_same_however_it_was_saved(tmp_path, text):
    ((name, cpu),) = usage(with_file(tmp_path, text))[0].items()
    assert (name, cpu.role, cpu.in_load) == ("shop-api-1", "service", True)
    assert (cpu.used_cores, cpu.peak_memory_bytes) == pytest.approx((1.5, 12 * 2**20))


def test_every_column_of_numbers_is_a_series_under_its_own_name(tmp_path):
    text = looped("t,cache_misses,pause,heap_mb,api_token,cpu_limit_pct", "{second},{second},{second}ms,7,12345,200")
    series = read_session(with_file(tmp_path, text).path).runs[0].series
    last = {own.metric: (own.times_s[-1] - START_S, own.values[-1]) for own in series}
    assert last == {
        "cache_misses": (14, 14),
        "pause (s)": (14, pytest.approx(0.014)),
        "heap_mb": (14, 7),
        "cpu_limit_pct": (14, 200),
    }


def test_a_percentage_is_cores_only_where_it_is_known_to_be_of_one_core(tmp_path):
    found, (host,) = usage(with_file(tmp_path, looped("t,app_cpu_pct,db_cpu_pct,host_cpu_pct", "{second},150,40,30")))
    assert (found["app"].used_cores, found["app"].role) == (pytest.approx(1.5), "service")
    assert (found["db"].used_cores, found["db"].used_share) == (None, pytest.approx(0.4))
    assert host.used_share == pytest.approx(0.3)


def test_rounded_times_give_a_mean_and_say_why_they_are_not_placed(tmp_path):
    folder = with_file(tmp_path, "timestamp,cpu_web\n1.8E+12,0.25\n1.8E+12,0.75\n")
    assert usage(folder)[0]["web"].used_share == pytest.approx(0.5)
    assert "rounded" in finding(folder.result(), "not_on_timeline")["message"]


def test_samples_with_no_run_are_named_and_no_mapping_is_suggested(tmp_path):
    folder = Folder(tmp_path).write("stats.csv", looped("time,container,cpu%,mem_usage", "{unix},api," + DOCKER, ","))
    with pytest.raises(InputError, match=r"stats\.csv was read as `docker-stats`") as error:
        read_session(folder.path)
    assert "hold_ms" not in str(error.value)


def test_a_request_costs_the_cores_over_the_rate_in_each_configuration(tmp_path):
    folder = Folder(tmp_path)
    for name, percent in (("workers-2", 50), ("workers-4", 80)):
        folder.run(name, hold_ms=None, http_reqs={"count": 1000, "rate": 1000 / 12})
        folder.write(f"{name}/use.csv", looped("t,process,cpu_pct", f"{{second}},shop,{percent}"))
    costs = open_session(folder.path).saturation.result.costs
    assert dict(zip(costs["configuration"], costs["ms_per_request"], strict=True)) == pytest.approx(
        {"workers=2": 5, "workers=4": 8}
    )


@pytest.mark.parametrize(("commands", "role"), [(("python3", "indexer"), "service"), (("shop", "python3"), None)])
def test_a_runtime_is_the_service_only_if_no_unknown_process_is_busier(tmp_path, commands, role):
    assert usage(with_file(tmp_path, pidstat(commands=commands)))[0]["python3"].role == role


def test_one_date_above_a_stream_of_samples_does_not_place_them(tmp_path):
    api = usage(with_file(tmp_path, looped("2027-01-15T08:00:05Z", "api   " + DOCKER)))[0]["api"]
    assert (api.used_cores, api.peak_cores, api.in_load) == (pytest.approx(1), 1.5, False)
