"""`kafka-consumer-groups --describe`, whose columns differ from version to version and are found by name."""

import re
from dataclasses import replace

from analysis.readers.output import Output, about, cut_short, sample, snapshots
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import LAG

FORMAT = "kafka-consumer-groups"

_SIGN = re.compile(r"log.end.offset|consumer group ['`]|executing consumer group command")
_OFFSET = re.compile(r"-?\d+|-|unknown")


@about(LAG)
def read(output: Output) -> list[Reading]:
    if not _SIGN.search(output.text[:4000].lower()):
        return []
    lags: list[Sample] = []
    header: list[str] = []
    for line in output.lines:
        if re.search("LOG.END.OFFSET", line, re.IGNORECASE):
            header = re.sub(r"(CURRENT|LOG|END) (?=END|OFFSET)", r"\1-", line.upper()).replace(",", " ").split()
            continue
        row = _row(header, line.replace(",", " ").split())
        is_last = output.open_ended and line is output.lines[-1]
        if not row.get("PARTITION", "").isdecimal():
            if is_last and header and "LAG" not in row and not line.endswith("."):
                return cut_short(FORMAT, "its last row is not whole; save the output again")
            continue
        offsets = [row.get(name, "") for name in ("CURRENT-OFFSET", "LOG-END-OFFSET", "LAG")]
        if not all(map(_OFFSET.fullmatch, offsets)) or (is_last and list(row)[-1] == "LAG" != header[-1]):
            return cut_short(FORMAT, "a partition has no lag; save the output again")
        # A partition that was never written to has no committed offset, and nothing to lag behind.
        lag = 0.0 if offsets == ["-", "0", "-"] else finite(offsets[2])
        labels = {key: row.get(key.upper(), "") for key in ("group", "topic", "partition")}
        lags.append(sample("queue.lag", lag, None, **labels))
    if not lags:
        return [Reading(FORMAT, problem="lists no partitions, so the lag is unknown; check the group's name")]
    lists = snapshots((tuple(lag.labels.values()), lag) for lag in lags)
    readings = [Reading(FORMAT, tuple(partitions.values())) for partitions in lists]
    if re.search("^Error: ", output.text, re.MULTILINE):
        readings[-1] = replace(readings[-1], warnings=("Kafka reported an error, so a group may be missing.",))
    return readings


def _row(header: list[str], words: list[str]) -> dict[str, str]:
    """A line's cells by column. A group's name may hold spaces, so it ends where a topic and its numbers follow."""
    for length in range(1, len(words) - 3) if header[:1] == ["GROUP"] else ():
        if words[length + 1].isdecimal() and all(map(_OFFSET.fullmatch, words[length + 2 : length + 5])):
            return dict(zip(header, [" ".join(words[:length]), *words[length:]], strict=False))
    return dict(zip(header, words, strict=False))
