"""Ordinary accidents, applied to a copy of a real session, and what each does to its headline figures.

    python tests/support/accidents.py COUNT FOLDER...

prints how many of them were noticed.
"""

import csv
import gzip
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from datetime import UTC, datetime
from math import isclose
from pathlib import Path

from analysis.answers.disk import figures as disk
from analysis.errors import InputError
from analysis.sections.assessment import assess
from analysis.session import read_session

TOLERANCE = 0.02
_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z")
_UNIX = re.compile(r"(?<![\d.])1[78]\d{8}(?!\d)")


def copy(file, _files, chance):
    stem, _, ending = file.name.partition(".")
    name = chance.choice(["{} (1).{}", "{} copy.{}", "{} - Copy.{}", "Copy of {}.{}", "{}.{}.bak", "{}-old.{}"])
    return [file, shutil.copyfile(file, file.with_name(name.format(stem, ending)))]


def rename(file, _files, chance):
    """To another spelling, or to a name that has lost its meaning."""
    stem, _, ending = file.name.partition(".")
    stems = [stem.upper(), stem.replace("-", "_"), stem.replace("before", "pre").replace("after", "post"), "untitled"]
    return [file, file.rename(file.with_name(f"{chance.choice([one for one in stems if one != stem])}.{ending}"))]


def unpack(file, _files, _chance):
    """`gunzip -k`, or `gzip -k` of a file that is not packed."""
    packed = file.suffix == ".gz"
    twin = file.with_suffix("") if packed else file.with_name(f"{file.name}.gz")
    twin.write_bytes((gzip.decompress if packed else gzip.compress)(file.read_bytes()))
    return [file, twin]


def swap(file, files, _chance):
    other = file.with_name(file.name.replace("before", "after"))
    return _exchanged(file, other) if other != file and other in files else None


def swap_between_runs(file, files, chance):
    namesakes = _namesakes(file, files)
    return _exchanged(file, chance.choice(namesakes)) if namesakes else None


def copy_a_folder(file, files, chance):
    if not _namesakes(file, files) or any(one.is_dir() or one.suffix == ".yml" for one in file.parent.iterdir()):
        return None
    name = chance.choice(["{} (1)", "{} copy", "{}.bak", "{}-old"]).format(file.parent.name)
    return list(shutil.copytree(file.parent, file.parent.with_name(name)).iterdir())


def shift_a_clock(file, _files, chance):
    """Every time in one file, by a clock that drifted or a zone that was forgotten."""
    by_s = chance.choice([-1, 1]) * chance.choice([40, 170, 3600, 9 * 3600])

    def later(match):
        moved = datetime.fromtimestamp(datetime.fromisoformat(match[0]).timestamp() + by_s, UTC)
        return moved.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    if file.suffix == ".gz":
        return None
    text = file.read_text(encoding="utf-8")
    shifted = _UNIX.sub(lambda match: str(int(match[0]) + by_s), _ISO.sub(later, text))
    shifted = re.sub(r"(?m)^(process_start_time_seconds) (\S+E9)$", lambda m: f"{m[1]} {float(m[2]) + by_s}", shifted)
    file.write_text(shifted, encoding="utf-8")
    return [file] if shifted != text else None


def change_a_unit(file, _files, chance):
    """A table's column of times or sizes by a thousand, or one `du` in bytes or MiB."""
    if file.suffix not in (".csv", ".tsv", ".txt"):
        return None
    text = file.read_text(encoding="utf-8")
    if du := re.fullmatch(r"(\d+)(\t/\S+\n)", text):
        file.write_text(f"{round(int(du[1]) * chance.choice([1024, 1 / 1024]))}{du[2]}", encoding="utf-8")
        return [file]
    separator = "," if file.suffix == ".csv" else "\t"
    header, *rows = csv.reader(text.splitlines(), delimiter=separator)
    columns = [at for at, name in enumerate(header) if re.search(r"(?i)_ms$|_mib|_bytes$", name)]
    if not columns:
        return None
    at, factor = chance.choice(columns), chance.choice([1000, 0.001])
    for row in (row for row in rows if at < len(row) and re.fullmatch(r"[\d.]+", row[at])):
        row[at] = f"{float(row[at]) * factor:.5f}"
    file.write_text("".join(separator.join(row) + "\n" for row in [header, *rows]), encoding="utf-8")
    return [file]


def take_from_another_run(file, files, chance):
    namesakes = _namesakes(file, files)
    return [shutil.copyfile(chance.choice(namesakes), file)] if namesakes else None


def _namesakes(file, files):
    return [one for one in files if one.name == file.name and one.read_bytes() != file.read_bytes()]


def _exchanged(file, other):
    own, its = file.read_bytes(), other.read_bytes()
    file.write_bytes(its)
    other.write_bytes(own)
    return [file, other]


ACCIDENTS = (
    copy,
    copy_a_folder,
    rename,
    unpack,
    swap,
    swap_between_runs,
    shift_a_clock,
    change_a_unit,
    take_from_another_run,
)


def headlines(folder):
    """The figures that get quoted, the warnings, and the files that were used."""
    found = assess(read_session(folder))
    runs = found.measured.runs
    figures = {"verdict": found.verdict, "runs": len(runs), "cost": disk.figures(found.measured).bytes_per_order}
    for run in runs:
        for part, names in (
            (run.load, ("verdict", "accepted", "accepted_per_s", "latency_p95_ms")),
            (run.pool, ("size", "hold_ms", "capacity_per_s", "demand_per_s", "utilisation")),
            (run.requests, ("count", "p95_ms")),
            (run.database, ("commits_per_order",)),
        ):
            figures |= {f"{run.id} {name}": getattr(part, name) for name in names}
    warnings = {finding for finding in found.findings if finding.severity != "info"}
    return figures, warnings, [source.path for source in found.session.sources if source.use == "used"]


def trials(source, count, seed):
    """For each of `count` accidents: its name, its outcome, and the files and figures concerned.

    The outcome is the worst of any figure: `same`, `unknown`, `named` by a new warning or a refusal, or `silent`.
    """
    figures, warnings, used = headlines(source)
    for trial in range(count):
        chance, accident = random.Random(f"{seed} {trial}"), ACCIDENTS[trial % len(ACCIDENTS)]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(source, Path(scratch, source.name), copy_function=shutil.copyfile))
            for path in [folder, *folder.rglob("*/")]:
                path.chmod(0o755)
            files = [folder / name for name in used]
            attempts = (accident(file, files, chance) for file in chance.sample(files, len(files)))
            if touched := next(filter(None, attempts), None):
                names = [path.relative_to(folder).as_posix() for path in touched]
                yield accident.__name__, *_outcome(folder, names, figures, warnings)


def _outcome(folder, names, figures, warnings):
    try:
        now, now_warned, _ = headlines(folder)
    except InputError as error:
        return "named" if any(name in str(error) for name in names) else "silent", (names, str(error))
    moved = {key: (old, now.get(key)) for key, old in figures.items() if not _same(old, now.get(key))}
    wrong = {key: values for key, values in moved.items() if values[1] not in (None, "unknown")}
    if not wrong:
        return "unknown" if moved else "same", (names, moved)
    told = any(name in one.sources or name in one.message for one in now_warned - warnings for name in names)
    return "named" if told else "silent", (names, wrong)


def _same(old, new):
    numbers = all(isinstance(value, int | float) for value in (old, new))
    return isclose(old, new, rel_tol=TOLERANCE) if numbers else old == new


if __name__ == "__main__":
    tally = Counter()
    sessions = [Path(name).resolve() for name in sys.argv[2:]]
    with tempfile.TemporaryDirectory() as derived, chdir(derived):
        for session in sessions:
            for name, outcome, detail in trials(session, int(sys.argv[1]), session.name):
                tally[outcome] += 1
                if outcome == "silent":
                    print(session.name, name, *detail, flush=True)
            print(f"After {session.name}: {tally.total()}", dict(tally), flush=True)
