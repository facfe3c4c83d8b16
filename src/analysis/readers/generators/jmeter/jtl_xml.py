"""A JTL as XML. Only samples' attributes are read, so no body, header or cookie is ever held."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
from defusedxml.ElementTree import DefusedXMLParser, ParseError

from analysis.readers.generators.jmeter.jtl_cells import CELLS, Rows, rows_of
from analysis.readers.raw.format import FileFacts

_SAMPLES = ("sample", "httpSample")
_NUMBERS = {
    "timestamp": "ts", "elapsed": "t", "idletime": "it", "allthreads": "na", "sentbytes": "sby", "bytes": "by",
    "samplecount": "sc",
}  # fmt: skip
_TEXTS = {
    "label": "lb", "threadname": "tn", "responsecode": "rc", "responsemessage": "rm", "datatype": "dt",
    "hostname": "hn",
}  # fmt: skip
_MOST_DIGITS = 15
# Each appended run may open the document again, and JMeter writes references to characters that XML forbids.
_LEFT_OUT = re.compile(
    rb"<\?xml[^>]*>|</?testResults[^>]*>|&#(?:x0*1?[\da-f]|0*[12]?\d|3[01]|x(?:d[89a-f]..|fff[ef]));|[\0-\x08\x0b\x0c\x0e-\x1f]",
    re.IGNORECASE,
)


def rows_in(text: Iterator[bytes], file_facts: FileFacts) -> Iterator[Rows]:
    """Up to the first fault in the XML. Raises ValueError if it declares entities."""
    samples = _Samples()
    parser = DefusedXMLParser(target=samples, forbid_dtd=True)
    parser.feed(b"<runs>")
    for lines in text:
        if re.match(rb"\s*(?:<\?[^>]*>\s*|<!--.*?-->\s*)*<!DOCTYPE", lines):
            raise ValueError("declares a DOCTYPE, which JMeter never writes and Loadbook never expands; remove it")
        file_facts.cut_short = not lines.rstrip().endswith(b"</testResults>") if lines.strip() else file_facts.cut_short
        try:
            parser.feed(_LEFT_OUT.sub(b"", lines))
        except ParseError as error:
            file_facts.cut_short = True
            file_facts.warnings.append(
                f"Its XML is damaged at line {error.position[0]:,}, and what follows was not read."
            )
            yield samples.taken()
            return
        yield samples.taken()


class _Samples:
    """The parser's target. It gives each sample the cells that it would have in CSV, and its depth."""

    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._depth = self._damaged = 0
        self._thread: str | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag not in _SAMPLES:
            return
        row: dict[str, Any] = {name: attributes.get(key) for name, key in _TEXTS.items()}
        for name, key in _NUMBERS.items():
            text = attributes.get(key, "")
            row[name] = int(text) if text.isdecimal() and len(text) <= _MOST_DIGITS else None
        row["success"] = {"true": True, "false": False}.get(attributes.get("s", ""))
        row["url"] = "null" if tag == "sample" else "http"
        # A nested sample may name no thread, or one that its parent started.
        self._thread = self._thread if self._depth else row["threadname"]
        row["depth"], row["threadname"] = self._depth, self._thread
        self._depth += 1
        if None in (row["timestamp"], row["elapsed"], row["success"]):
            self._damaged += 1
        else:
            self._rows.append(row)

    def end(self, tag: str) -> None:
        if tag in _SAMPLES:
            self._depth -= 1

    def taken(self) -> Rows:
        """The samples since the last call."""
        rows = rows_of(pa.Table.from_pylist(self._rows, CELLS), self._damaged)
        self._rows, self._damaged = [], 0
        return rows
