"""How a JTL begins, as CSV with or without a header, or as XML."""

import re

from analysis.readers.generators.jmeter.summaries import CSV, XML
from analysis.readers.raw.blocks import plain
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
