"""Lists that a loop appended to one file, with no heading between them."""

import pytest
from support.readings import values

from analysis.readers import read_file
from analysis.readers.metrics.packing import Packer
from analysis.readers.metrics.unpacking import unpacked
from analysis.readers.translation import translated

THREADS = "Id\tUser\tHost\tdb\tCommand\tTime\tState\tInfo\n"
GROUPS = "GROUP TOPIC PARTITION CURRENT-OFFSET LOG-END-OFFSET LAG\n"


def threads(*ids):
    return "".join(f"{number}\tapp\th\tshop\tQuery\t0\texecuting\tNULL\n" for number in ids)


@pytest.mark.parametrize(
    ("text", "metric", "lists"),
    [
        ("Variable_name\tValue\nQuestions\t5\nUptime\t1\nQuestions\t8\nUptime\t2\n", "Questions", [[5], [8]]),
        (THREADS + threads(1, 2, 1), "mysql.threads_seen", [[2], [1]]),
        (THREADS + threads(1, 2) + THREADS + threads(3), "mysql.threads_seen", [[2], [1]]),
        (f"{GROUPS}g t 0 1 5 4\ng t 1 1 3 2\n{GROUPS}g t 0 5 6 1\n", "queue.lag", [[4, 2], [1]]),
        ("a_total 1\nb_total 2\na_total 3\n", "a_total", [[1], [3]]),
    ],
)
def test_what_comes_round_again_starts_the_next_list(read, text, metric, lists):
    assert [values(reading, metric) for reading in read(text).readings] == lists


def test_a_log_of_scrapes_comes_in_our_names_and_units(saved):
    scrape = (
        'kafka_consumergroup_lag{{consumergroup="g"}} {}\n'
        'mysql_perf_schema_events_statements_seconds_total{{digest_text="SELECT 7"}} 2\n'
    )
    log = "".join(f"## {1_800_000_000 + second}\n{scrape.format(lag)}" for second, lag in enumerate([-1, 0, 4]))
    first, _ = unpacked(read_file(saved(log), None, Packer()).readings)
    assert {column.metric: (column.labels, list(column.values)) for column in translated(first).columns} == {
        "queue.lag": ({"group": "g"}, [None, 0, 4]),
        "db.statement_ms": ({"text": "SELECT ?"}, [2000] * 3),
    }
