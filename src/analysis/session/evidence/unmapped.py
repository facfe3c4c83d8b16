"""What to say of a folder with no run: what its files look like, and the manifest entry that would read a table."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from analysis.errors import InputError
from analysis.phrases import counted, listed
from analysis.readers.generators.registry import GENERATORS
from analysis.readers.parsing.redact import redact
from analysis.readers.parsing.table import Sheet
from analysis.session import names
from analysis.session.folder import File

# The first that fits takes a header, so `droppedIterations` is not the iterations.
_HINTS = {
    "dropped": r"\bdrop",
    "accepted": r"\b(accepted|succe|ok\b)",
    "iterations": r"\biter(ation)?s?\b",
    "hold_ms": r"\bhold\b|\b(conn\w*|pool) usage\b",
    "run": r"\b(run|test|name|id|scenario|case|label)\b",
}
_OF_TIME = r"\b(time|timestamp|ts|epoch|seconds?|elapsed)\b"
_NO_COUNT = r"\b(rate|per|pct|percent|ratio|duration|avg|mean|med|p\d+|ms)\b"


def no_run_found(folder: Path, files: Sequence[File], doubts: Sequence[str]) -> InputError:
    """The likeliest causes first: what is damaged, what can be mapped, and then what the rest is."""
    damaged = [f"{file.complaint}." for file in files if file.content.state == "unreadable" and not _is_timed(file)]
    causes = doubts or damaged or [*unmapped_tables(files), *_kinds(file for file in files if not file.is_result)]
    tools = listed((generator.name for generator in GENERATORS), len(GENERATORS), last="or")
    return InputError(
        f"No run was found among the {counted(len(files), 'file')} in {folder}. {' '.join([*causes[:3], ''])}A run "
        f"needs the summary or the log of {tools}, or a row in a table with a `run` column. `loadbook inspect FILE` "
        "says what a file is."
    )


def _is_timed(file: File) -> bool:
    """A harness's own report may pass for a faulty times file, since it has a start and an end."""
    return file.format == "times" and not file.readings


def _kinds(files: Iterable[File]) -> Iterator[str]:
    """A sentence for each kind of file. Those that resemble a result come first, and then the commonest."""
    by_kind: dict[str, list[File]] = {}
    for file in files:
        kind = f"was read as `{file.format}`, which holds no run" if file.readings else file.problem
        by_kind.setdefault(
            "has times, but is in no format that Loadbook reads" if _is_timed(file) else kind, []
        ).append(file)
    for kind, own in sorted(by_kind.items(), key=lambda item: (not item[0].startswith("looks like"), -len(item[1]))):
        others = f" (and {len(own) - 1:,} more like it)" if len(own) > 1 else ""
        yield f"{own[0].name}{others} {kind}."


def unmapped_tables(files: Sequence[File]) -> Iterator[str]:
    """For each table with a header that suggests a figure of ours, a sentence with the mapping to write."""
    for file in files:
        for table in file.tables:
            headers = [redact(header) for header in table.header if header]
            columns: dict[str, str] = {}
            for header in headers:
                words = " ".join(names.words(header))
                ours = next((name for name, hint in _HINTS.items() if re.search(hint, words)), None)
                if ours and (ours == "hold_ms" or not re.search(_NO_COUNT, words)):
                    columns.setdefault(ours, header)
            run = columns.pop("run", headers[0] if headers else "")
            if not _can_name_runs(table, run):
                continue
            pairs = {"run": run, **(dict(sorted(columns.items())) or {"iterations": "HEADER", "dropped": "HEADER"})}
            mapping = ", ".join(f"{ours}: {_typed(header)}" for ours, header in pairs.items())
            yield (
                f"{file.name} is a table with the columns {listed(headers, 8)}. If it has a row for each run, write "
                f"in session.yml: `tables: [{{file: {_typed(file.name)}, columns: {{{mapping}}}}}]`."
            )


def _can_name_runs(table: Sheet, header: str) -> bool:
    """A column of times, or one that repeats itself, is a series."""
    cells = table.texts(header) if table.has(header) else []
    return len(set(cells)) == len(cells) and not re.search(_OF_TIME, " ".join(names.words(header)))


def _typed(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z_][\w./-]*", text) else json.dumps(text, ensure_ascii=False)
