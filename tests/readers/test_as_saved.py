"""Files that were saved or sampled less tidily than their tools write them."""

import pytest

from analysis.readers import read_file

PERFMON = "timeStamp,elapsed,label,responseCode,responseMessage,threadName\n1800000000000,25000,app-1 CPU,,,\n"


def read(tmp_path, text):
    (tmp_path / "saved.csv").write_text(text)
    return read_file(tmp_path / "saved.csv")


@pytest.mark.parametrize(
    "text", [PERFMON, PERFMON.replace(",", ", "), PERFMON.replace("timeStamp", "TIMESTAMP"), f"{PERFMON},,,,,\n"]
)
def test_perfmon_is_a_hosts_cpu_however_it_is_spelled(tmp_path, text):
    (reading,) = read(tmp_path, text).readings
    assert [(sample.metric, sample.value) for sample in reading.samples] == [("host.cpu_share", 0.25)]


@pytest.mark.parametrize("row", ["1700000000000000000;200;5000000;0;2;", "1.7E+18,200,5000000,0,2,"])
def test_vegetas_csv_out_of_a_spreadsheet_is_named(tmp_path, row):
    assert read(tmp_path, f"{row}\n" * 3).reason.startswith("looks like vegeta's CSV after a spreadsheet")


def test_one_failed_sample_does_not_make_a_column_text(tmp_path):
    rows = (f"{1_800_000_000 + second},shop,{'error' if second == 3 else 50}\n" for second in range(10))
    readings = read(tmp_path, "time,process,cpu_pct\n" + "".join(rows)).readings
    values = [value for reading in readings for column in reading.columns for value in column.values]
    values += [sample.value for reading in readings for sample in reading.samples]
    assert sum(value is not None for value in values) == 9
