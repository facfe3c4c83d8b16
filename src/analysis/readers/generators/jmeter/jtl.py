"""JMeter's JTL: how it begins, as CSV with or without a header or as XML, and who reads the rest.

`jtl_csv` and `jtl_xml` give the rows of `jtl_cells`. `jtl_rows` makes points of them, asking `jtl_threads` which are
requests, and `jtl_seconds` adds up the users. They load numpy and Arrow, and so are imported only to convert a file.
"""

import re
from collections.abc import Iterator

from analysis.readers.generators import request_log
from analysis.readers.generators.jmeter.summaries import CSV, XML
from analysis.readers.raw.blocks import plain
from analysis.readers.raw.format import FileFacts, Parsed
from analysis.readers.system.perfmon import is_perfmon

HEADER = re.compile(
    rb'^(?=.*\btime[ _]?Stamp\b)(?=.*\belapsed\b)(?=.*\bsuccess\b)"?[\w ]*"? ?([,;\t|]).*\n', re.I | re.M
)
BARE_ROW = re.compile(
    rb"\s*(?:0[,;\t|].*\n)*"  # a sampler that never started is stamped 0
    rb'"?(?:\d{13}|\d{4}[-/]\d\d[-/]\d\d[ T][\d:.]+)"?([,;\t|])"?\d+"?\1.*\1"?(?:true|false)\b',
    re.I,
)
_XML = re.compile(rb"\s*(?:<[?!][^>]*>\s*|\]>\s*)*<testResults[\s>]")
_TITLE_LINES = 8


def log_format(head: bytes) -> str | None:
    """The format of a JTL that starts so."""
    text = plain(head)
    if is_perfmon(text.decode(errors="replace")):
        return None
    if _XML.match(text):
        return XML
    opening = b"".join(text.splitlines(keepends=True)[:_TITLE_LINES])
    return CSV if HEADER.search(opening) or BARE_ROW.match(opening) else None


def _read(blocks: Iterator[bytes], file_facts: FileFacts) -> Iterator[Parsed]:
    from analysis.readers.generators.jmeter.jtl_rows import points_of

    if file_facts.format == XML:
        from analysis.readers.generators.jmeter.jtl_xml import rows_in
    else:
        from analysis.readers.generators.jmeter.jtl_csv import rows_in
    return points_of(rows_in(blocks, file_facts), file_facts)


SAMPLES = request_log.raw_format(log_format, _read)
