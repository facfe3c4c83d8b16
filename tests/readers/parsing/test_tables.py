import io
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from openpyxl import Workbook
from support.readings import only, values

from analysis.readers import read_table
from analysis.readers.parsing.clock import parse_time

CLEAN = "run,hold_ms,accepted\nw1,54.93,4819\n웜업 2,,10201\n"
TEN = 1772359200  # 2026-03-01 10:00 UTC


@pytest.fixture
def table(saved):
    return lambda content, wanted=("run", "hold_ms"): read_table(saved(content), wanted)


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "sep=;\nRun;Hold MS;Accepted\nw1;54,93;4.819\n웜업 2;-;10.201\n",
        "Load test,,\nBy,Ann,\n,,\nrun,hold (ms),accepted\n\n"
        'w1,54.93,"4,819"\n# again\n웜업 2,n/a,"10,201"\nTotal,,15020\n',
        "run,hold_ms,accepted\n,ms,count\nw1,54.93 ms,4 819\n웜업 2,—,10 201\nSource: our own notes\n",
        "| run | hold-ms | accepted |\n|---|--:|--:|\n| w1 | 54.93 | 4819 |\n| 웜업 2 | | 10201 |\n",
        workbook(
            notes=[["who", "when"], ["Ann", 2026]],
            runs=[
                ["Results"],
                [],
                [None, "run", "hold_ms", "accepted"],
                [None, "w1", 54.93, 4819],
                [None, "웜업 2", None, 10201],
            ],
        ),
    ],
    ids=range(10),
)
def test_a_table_as_people_save_it(table, content):
    found = table(content)
    assert found.texts("run") == ["w1", "웜업 2"]
    assert found.numbers("hold_ms") == [54.93, None]
    assert found.numbers("accepted") == [4819, 10201]


@pytest.mark.parametrize(
    ("note", "encoding"), [("준비 운동이 끝난 뒤 측정한 결과입니다", "cp949"), ("größere Last", "cp1252")]
)
def test_legacy_encodings_keep_the_figures(table, note, encoding):
    assert table(f"run;hold_ms;note\nw1;54,93;{note}\n".encode(encoding)).numbers("hold_ms") == [54.93]


def test_rows_know_their_lines(table):
    assert table("Title\n\nrun,hold_ms\n# note\na,1\n\nb,2\n").lines == (5, 7)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            'run,hold_ms\na,"1,234"\n',
            "line 2, column hold_ms: '1,234' could be 1234 or a little over 1; write 1234 or 1.2340",
        ),
        ("run;hold_ms\na;1.234\n", "line 2, column hold_ms: '1.234' could be"),
        ("run,hold_ms\na,950\nb,1.234\n", "line 3, column hold_ms: '1.234' could be"),
        ("run,hold_ms\na,#DIV/0!\n", "line 2, column hold_ms: '#DIV/0!' is not a number"),
        ("run,hold_ms\na,2 s\n", "'2 s' is not a number"),
        ("run,hold_ms\na,26,4\n", "line 2 has 3 cells under a header of 2"),
        ("run,hold_ms,accepted\na,1,2\nb,3,4\nc,5", "is cut short: line 4"),
        ("run,hold_ms,hold_ms\na,1,2\n", "has 2 columns named hold_ms"),
        ("run,held\na,1\n", "has no column hold_ms; its columns are run and held"),
        ("run,hold_ms\n", "has no header row with rows below it"),
        ("", "is empty"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(table, content, message):
    with pytest.raises(ValueError) as error:
        table(content).numbers("hold_ms")
    assert message in str(error.value)


def test_three_decimals_are_decimals_where_nothing_says_otherwise(table):
    assert table("run,hold_ms\na,26.383\nb,27.125\n").numbers("hold_ms") == [26.383, 27.125]
    assert table(workbook(s=[["run", "hold_ms"], ["a", 1.234], ["b", 950]])).numbers("hold_ms") == [
        1.234,
        950,
    ]


@pytest.mark.parametrize(
    "text",
    [
        *["1772359200", "1772359200000", "1772359200000000000", "2026-03-01T10:00:00.000000000Z"],
        *["2026-03-01 19:00:00 +09:00", "Sun, 01 Mar 2026 10:00:00 GMT", "Mar 1 2026 19:00 GMT+9"],
    ],
)
def test_times_that_name_their_zone(text):
    assert parse_time(text, ZoneInfo("America/Lima")) == (TEN, False)


@pytest.mark.parametrize(
    "text", ["2026/03/01 10:00", "1.3.2026 10:00", "March 1, 2026 10:00 AM", "2026-03-01 10:00 CST"]
)
def test_times_that_do_not(text):
    assert parse_time(text, None) == (TEN, True)
    assert parse_time(text, ZoneInfo("Asia/Seoul")) == (TEN - 9 * 3600, False)


@pytest.mark.parametrize("text", ["10:00:00", "42", "1.77236E+09", "March 1", "soon", "", "01/03/2026 10:00"])
def test_what_is_not_a_whole_time_is_refused(text):
    with pytest.raises(ValueError, match="write"):
        parse_time(text, None)


def test_one_clear_date_settles_its_column(table):
    assert table("time,n\n28/02/2026 10:00,1\n01/03/2026 10:00,2\n", ["time"]).times("time", None) == [
        TEN - 86400,
        TEN,
    ]


def test_series_columns_are_known_by_name(read):
    header = "Epoch\tOutbox pending\tlag\tused_bytes\tpending_threads\tflags\n"
    reading = only(read(f"{header}{TEN}\t1,018\t-\t4096\t9\t1\n{TEN + 5}\t0\t7\t8192\t9\t1\n"))
    assert values(reading, "queue.backlog", queue="outbox_pending") == [1018, 0]
    assert values(reading, "queue.lag", group="lag") == [None, 7]
    assert values(reading, "disk.used_bytes") == [4096, 8192]
    assert values(reading, "pending_threads") == [9, 9]
    assert len(reading.samples) == 10


def test_a_series_in_a_workbook(read):
    reading = only(read(workbook(s=[["time", "backlog"], [datetime(2026, 3, 1, 10), 5]])))
    assert (reading.samples[0][3:], reading.zoneless) == ((TEN, 5), True)


def test_a_comment_that_sounds_like_a_heading_loses_no_rows(read):
    text = f"time,backlog\n{TEN},9\n{TEN + 1},5\n# after the load\n{TEN + 2},3\n{TEN + 3},0\n"
    assert values(only(read(text)), "queue.backlog") == [9, 5, 3, 0]
