"""SHOW STATUS, SHOW VARIABLES, mysqladmin's series of either, and SHOW BINARY LOGS."""

import re
from dataclasses import replace
from functools import lru_cache

from analysis.readers.databases.mysql.client import columns, result_sets
from analysis.readers.output import Output, about, cut_short, sample, snapshots
from analysis.readers.parsing.cells import finite, is_number, parse_count
from analysis.readers.parsing.credentials import names_a_secret
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import DATABASE, STATUS, WRITE_LOG

# Names that only one of the two lists has. Letter case tells the lists apart too, but does not survive
# information_schema or a spreadsheet.
_STATUS = re.compile(
    r"com_\w+|handler_\w+|aborted_c\w+|bytes_(?:sent|received)|questions|uptime|slow_queries"
    r"|threads_(?:running|connected|created)|max_used_connections|binlog_(?:bytes_written|cache_use)"
    r"|innodb_(?:row_lock_\w+|rows_\w+|data_(?:fsyncs|writes|written)|os_log_\w+|log_waits|deadlocks)"
    r"|innodb_buffer_pool_(?:wait_free|reads|pages_\w+)"
)
_VARIABLES = re.compile(
    r"log_bin|max_binlog_size|binlog_(?:expire_logs_seconds|format|row_image)|expire_logs_days|sync_binlog"
    r"|max_connections|autocommit|auto_increment_increment|version_comment"
    r"|innodb_(?:buffer_pool_size|flush_log_at_trx_commit|redo_log_capacity|lock_wait_timeout)"
)
_SIGN = re.compile(
    rf'variable.name|^[| \t"]{{0,20}}(?:{_STATUS.pattern}|{_VARIABLES.pattern})\b(?! ?=|:)', re.MULTILINE
)
_NAME = re.compile(r"[A-Za-z][\w.]*")
_WORD = re.compile(r"[\w.+-]{1,60}")
_SESSION_STATUS = re.compile(r"show\s+(?:session\s+|local\s+)?status", re.IGNORECASE)
_BINARY_LOG = re.compile(r"[\w./-]+\.\d{6,}")
_Values = dict[str, float | str | None]


def read(output: Output) -> list[Reading]:
    if not _SIGN.search(output.text[:20_000].lower()):
        return []
    readings = []
    for result in result_sets(output):
        rows = columns(result.rows, "variable_name", "value")
        pairs = [row for row in rows if row and _NAME.fullmatch(row[0]) and not any(row[2:])]
        # A line by itself is a name with an empty value, or part of a public key.
        pairs = [row for row in pairs if len(row) > 1 or "_" in row[0]]
        if len(pairs) < len(rows) / 2 or not pairs or (result.whole and all(len(row) == 1 for row in pairs)):
            continue
        lists = snapshots((row[0], _value(*row[:2])) for row in pairs if row[0].lower() != "variable_name")
        readings += [_reading(values, result.whole or values is not lists[-1], output) for values in lists]
    if readings and not readings[-1].problem:
        readings[-1] = _check_ending(readings[-1], output)
    return [
        replace(reading, topic=STATUS if reading.format == "mysql-status" else DATABASE)
        for reading in _absolute(readings)
    ]


@about(WRITE_LOG)
def read_binary_logs(output: Output) -> list[Reading]:
    if not re.search(r"(?i:log_name)|\.\d{6}\b", output.text[:2000]):
        return []
    readings = []
    for result in result_sets(output):
        rows = columns(result.rows, "log_name", "file_size")
        headed = rows is not result.rows or any("log_name" in row[0].lower() for row in rows[:3] if row)
        if all(len(row) <= 2 for row in rows) and "\t" not in output.text:
            rows = [[row[0], *re.split(r"\s+(?=[A-Za-z])", "".join(row[1:]))] for row in rows if row]
        listed = [[*row, ""] for row in rows if row and _BINARY_LOG.fullmatch(row[0])]
        sizes = {row[0]: parse_count(row[1]) for row in listed}
        if not headed and (not any(sizes.values()) or len(listed) < len(rows) - 1):
            continue
        # A last row with fewer cells than the first has lost its end.
        stump = output.open_ended and len(" ".join(result.rows[-1]).split()) < len(" ".join(result.rows[0]).split())
        if not result.whole or not sizes or None in sizes.values() or stump:
            problem = "is cut short or damaged: a binary log has no size; save the list again"
            return [Reading("mysql-binary-logs", problem=problem)]
        if len(sizes) < len(listed):
            return [Reading("mysql-binary-logs", problem="lists a binary log twice; save each list by itself")]
        samples = tuple(sample("mysql.binlog_file_bytes", size, file=name) for name, size in sizes.items())
        readings.append(Reading("mysql-binary-logs", samples, warnings=output.doubt_last_value(listed[-1][0])))
    return readings


@lru_cache(2**12)  # most of a list is the same in the next
def _value(name: str, text: str = "") -> float | str | None:
    """Of text, only single words are kept: the rest is keys, paths, SQL and passwords."""
    if text.isdecimal() and not name.islower():
        return finite(text)
    if names_a_secret(name):
        return None
    if _STATUS.fullmatch(name.lower()):
        return finite(text) if text.startswith("-") else parse_count(text)
    if (number := finite(text)) is not None:
        return number
    if is_number(text) and "version" not in name.lower() and (count := parse_count(text)):
        return count
    return text if _WORD.fullmatch(text) and text != "NULL" else None


def _reading(values: _Values, whole: bool, output: Output) -> Reading:
    names = [name.lower() for name in values]
    is_status = any(map(_STATUS.fullmatch, names)) or not (
        any(map(_VARIABLES.fullmatch, names)) or all(name.islower() for name in values)
    )
    name = "mysql-status" if is_status else "mysql-variables"
    # The full list runs in alphabetical order from Aborted_clients to Uptime.
    full_list = names[0] == "aborted_clients" and (len(names) > 100 or "com_alter_db" in names)
    if not whole or (full_list and "uptime" not in names):
        return cut_short(name, "the list stops before its end; save it again")[0]
    warnings: tuple[str, ...] = ()
    if is_status and _SESSION_STATUS.search(output.heading + " " + output.text[:2000]):
        warnings = ("This is one connection's status, not the server's. Save SHOW GLOBAL STATUS instead.",)
    samples = tuple(Sample(metric, "value", {}, None, value) for metric, value in values.items())
    return Reading(name, samples, warnings=warnings)


def _check_ending(reading: Reading, output: Output) -> Reading:
    last = reading.samples[-1]
    if output.open_ended and _NAME.fullmatch(output.lines[-1]):
        return cut_short(reading.format, "its last name has no value; save it again")[0]
    # A full list ends with two uptimes, of which the second is of no use to us.
    if not isinstance(last.value, float) or last.metric.lower() == "uptime_since_flush_status":
        return reading
    return replace(reading, warnings=reading.warnings + output.doubt_last_value(last.metric))


def _absolute(readings: list[Reading]) -> list[Reading]:
    """`mysqladmin -r` prints differences after its first table. Add them up, and keep them as `printed`."""
    whole = [reading for reading in readings if reading.format == "mysql-status" and not reading.problem]
    if len(whole) < 2 or not _is_relative([{s.metric: s.value for s in r.samples} for r in whole[:3]]):
        return readings
    totals = {s.metric: s.value for s in whole[0].samples}
    result = [whole[0]]
    for reading in whole[1:]:
        for s in reading.samples:
            total = totals.get(s.metric)
            if isinstance(total, float) and isinstance(s.value, float):
                # A gauge that fell is printed as an unsigned 64-bit difference by some versions.
                totals[s.metric] = total + s.value if s.value < 2**63 else None
        true = [s._replace(value=totals.get(s.metric)) for s in reading.samples]
        result.append(replace(reading, samples=tuple(true), printed=reading.samples))
    return result + [reading for reading in readings if reading.problem]


def _is_relative(lists: list[_Values]) -> bool:
    """A restart also makes Uptime fall, but leaves the asking connection counted and text as text."""
    first, second = lists[:2]
    uptimes = [value for values in lists if isinstance(value := values.get("Uptime"), float)]
    if len(uptimes) < 2 or uptimes[1] >= uptimes[0]:
        return False
    gauges = [second.get(name) for name in ("Threads_running", "Threads_connected", "Open_tables")]
    text_zeroed = any(isinstance(value, str) and second.get(name) == 0 for name, value in first.items())
    steady = len(uptimes) > 2 and abs(uptimes[2] - uptimes[1]) <= 1
    return text_zeroed or steady or any(isinstance(gauge, float) and gauge <= 0 for gauge in gauges[:2])
