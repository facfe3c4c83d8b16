"""What a file that no reader knows looks like, and what to save in its place."""

import re

_KINDS = {
    rb"(?s)Result.{1,20}Attack.{1,20}Seq": "vegeta's binary results; save `vegeta encode --to csv` of them",
    rb'^\W{0,4}(?:\d{19}|1[.,]\d+[eE]\+18)"?[,;\t] ?"?\d{1,3}"?[,;\t]': (
        "vegeta's CSV after a spreadsheet or an editor changed it; save it as vegeta wrote it"
    ),
    rb"(?s)^PK\x03\x04(?!.*(?:Content_Types|mimetype|xl/|word/))": "a zip archive; unpack it",
    rb"^starttime\tseconds\tctime|^Percentage served,Time": "a table that ab made for a plot; save what ab prints",
    rb"Metrics for period to": "Artillery's console without its summary; save the file of `artillery run --output`",
    rb"(?is)<(?:!doctype html|html).*\bk6\b": "an HTML report of k6; save `k6 run --summary-export summary.json` too",
    rb"(?is)<(?:!doctype html|html).*locust": "an HTML report of Locust; save the files of `locust --csv NAME` too",
    rb"(?i)<(?:!doctype html|html)": "a web page; if it is a report, save the JSON, CSV or text that it was made from",
}
_UNREAD_TOOLS = {
    rb"Transaction rate:|\*\* SIEGE": "siege",
    rb"Bombarding |Reqs/sec ": "bombardier",
    rb"time for 1st byte:": "h2load",
    rb"Fortio \S+ running": "Fortio",
    rb"(?s)Summary:\s+(?:Name:.*)?Count:": "ghz",
}


def looks_like(head: bytes) -> str | None:
    """From a file's first bytes, a reason that continues a sentence that starts with its name."""
    kinds = _KINDS | {trace: f"{tool}'s output, which is not read" for trace, tool in _UNREAD_TOOLS.items()}
    return next((f"looks like {kind}" for trace, kind in kinds.items() if re.search(trace, head)), None)
