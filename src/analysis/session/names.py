"""What a file's name suggests: its run, its phase, the run's role. Never a verdict."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from analysis.formulas.dated_names import STAMP
from analysis.formulas.path_words import unnumbered
from analysis.readers.generators.registry import noise_words
from analysis.readers.sample import Phase, Reading
from analysis.session.manifest.keys import Role

_EDGE = r"(?<![^\W_])(?:{})(?![^\W_])"  # whole words, where _ also parts words
_GENERIC = (
    r"(?:handle|end-of-test)?summary(?:export)?|handle|export|machine|readable|console|std(?:out|err)"
    r"|out(?:put)?|logs?|raw|samples|points|metrics|results?|report|(?:nd)?json|csv|times?|timings?|session"
)
_PART = re.compile(r"#((?:[\w=-]|(?<=\d)\.(?=\d))+)$")
_TITLE_WORD = r"(?:[\w=]|(?<=\d)\.(?=\d))+"
"""A decimal point stays in its number."""
_NAMELESS = "main"
_INSTANCE = re.compile(
    _EDGE.format(r"(?:instance|inst|node|gen|generator|loadgen|lg|worker|shard|runner|agent|segment|pod)[-_]?(?:\d+)"
                 r"|(?:instance|node|generator|loadgen|worker|shard|runner|agent)[-_][a-z]"),
    re.IGNORECASE,
)  # fmt: skip
_PHASES: dict[str, Phase] = {
    **dict.fromkeys(["before", "pre", "start", "begin", "open", "opening", "initial", "first", "t0"], "before"),
    **dict.fromkeys(["after", "post", "end", "stop", "close", "closing", "final", "last", "t1"], "after"),
}
_BOUNDS = {
    **dict.fromkeys(["start", "started", "begin", "t0"], "run.start_s"),
    **dict.fromkeys(["end", "ended", "stop", "finish", "finished", "t1"], "run.end_s"),
}
_OF_A_CLOCK = {"run", "test", "time", "timestamp", "ts", "date", "at", "utc", "epoch"}
_WARMUP = re.compile(_EDGE.format(r"(?:pre[-_]?warm|warm[-_ ]?ups?|warming)\d*|wu?\d+"), re.IGNORECASE)
_NOT_WARMUP = re.compile(r"(?i)(?<![a-z])(?:non?|after|post|with(?:out)?|skip)[-_ ]?warm[-_ ]?up")
_COPY = re.compile(r"(?i)(?<![a-z])(?:copy|backup|bak|latest|last|current)(?![a-z])|\(\d+\)")
_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])")
_CONTROL = re.compile(_EDGE.format(r"(?:controls?|ctrl)\d*"), re.IGNORECASE)
_NUMBERED_ROLE = re.compile(_EDGE.format(r"(?:w|(?:controls?|ctrl)[-_]?)(\d{1,4}(?:\.\d+)?)"), re.IGNORECASE)
_MOST_OF_A_ROLE = 20
"""Warm-ups and controls are counted off, and nobody has more. `w250` and `ctrl-0.5` are settings."""
_TREATMENT = re.compile(_EDGE.format(r"treatments?|treated|experiment(?:al)?|candidate|canary"), re.IGNORECASE)
_WORKERS = re.compile(r"(?i)[^\W_][-_]w\d+(?![^\W_])")
_STAMP = re.compile(_EDGE.format(STAMP))
_REPEAT = re.compile(r"(.*[^\W\d_].*?)[-_](?:r|run|rep)[-_]?\d+", re.IGNORECASE)


@lru_cache(2**14)
def words(text: str) -> tuple[str, ...]:
    """Lower-case words, so that `c1` is found in `C1_drain` and not in `c10`. A date and time are one word."""
    text = _STAMP.sub(lambda stamp: re.sub(r"\D", "", stamp[0]), text)
    return tuple(re.findall(r"[^\W_]+", _CAMEL.sub(" ", text).lower()))


def bare(name: str) -> str:
    """A file's name without its folders and its ending."""
    if part := _PART.search(name):
        return f"{bare(of_the_whole(name))}-{part[1]}"
    return re.sub(rf"(?i)(\.(?!(?:{'|'.join(_PHASES)})\b)[a-z]{{2,11}})?(\.gz)?$", "", name.rpartition("/")[2], count=1)


def of_the_parts(name: str, readings: Sequence[Reading]) -> list[str]:
    """What the runs in one file go by: their headings, their URLs where those tell more, and else their numbers."""
    titles = [reading.headings for reading in readings]
    with_targets = [(*reading.headings, *reading.target) for reading in readings]
    if len(set(with_targets)) > len(set(titles)):
        titles = with_targets
    shared = set.intersection(*map(set, titles))
    labels = ["-".join(re.findall(_TITLE_WORD, " ".join(p for p in title if p not in shared))) for title in titles]
    seen: Counter[str] = Counter()
    parts = []
    for label in labels:
        seen[label] += 1
        number = f"run{seen[label]}" if labels.count(label) > 1 or not label else ""
        parts.append(f"{name}#{'-'.join(filter(None, [label, number]))}")
    return parts


def of_the_whole(name: str) -> str:
    return _PART.sub("", name)


def stem(text: str) -> str:
    """What tells one run's result from another's: `summary-w1` gives `w1`."""
    generic = re.compile(_EDGE.format("|".join([*noise_words(), _GENERIC])), re.IGNORECASE)
    text = _CAMEL.sub(lambda gap: "-" if generic.match(_CAMEL.sub("-", text[gap.end() :])) else "", text)
    return re.sub(r"([-_. ])[-_. ]+", r"\1", generic.sub("", _INSTANCE.sub("", text))).strip("-_. ")


def of_a_nameless_run(file_name: str) -> str:
    """The id of a run whose files name no run: `summary.json` gives `summary`, but `TOOL.txt` names only its tool."""
    name = bare(file_name)
    return _NAMELESS if {"console", "stdout", "stderr", *noise_words()} & set(words(name)) else name


def shortened(name: str, shared: Collection[str]) -> list[str]:
    """A name, then without the words at its ends that every run's has: `m1-load` beside `m2-load` is also `m1`."""
    spans = [match.span() for match in re.finditer(r"[^\W_]+", name)]
    own = [at for at, (start, end) in enumerate(spans) if not set(words(name[start:end])) <= set(shared)]
    firsts, lasts = (range(own[0] + 1), (len(spans) - 1, own[-1])) if own else ((), ())
    short = (name[spans[first][0] : spans[last][1]] for first in firsts for last in lasts)
    # A number alone could as well be a replica's.
    return list(dict.fromkeys([name, *(spelling for spelling in short if not spelling.isdecimal())]))


def home(name: str) -> str:
    """The folder that a result speaks for: its own, or the one above a folder like `TOOL/` or `node-1/`."""
    parts = list(PurePosixPath(name).parts[:-1])
    while parts and not stem(parts[-1]):
        parts.pop()
    return "/".join(parts)


def instance_words(name: str) -> tuple[str, ...]:
    """What in a path may name one of a run's load generators: `m1/Node_2/summary.json` gives `node2`."""
    return tuple(re.sub(r"[-_]", "", found.lower()) for found in _INSTANCE.findall(name))


def place_with_instance(name: str) -> tuple[str, str]:
    """A result's home and stem, where what looks like an instance's name is a run's."""
    folders = list(PurePosixPath(name).parts[:-1])
    while folders and not (stem(folders[-1]) or _INSTANCE.search(folders[-1])):
        folders.pop()
    return "/".join(folders), "-".join(filter(None, [stem(bare(name)), *_INSTANCE.findall(bare(name))]))


def phase(name: str) -> Phase | None:
    """Whether a file is named as a reading from before or after a run."""
    return phase_and_origin(name, "")[0]


def phase_and_origin(name: str, run_id: str) -> tuple[Phase | None, str]:
    """`app-2-before.prom` is `before`, from the origin `app-2`. The run's own name does not count."""
    own = list(words(bare(name)))
    run_words = words(run_id.rpartition("/")[2])
    if starts := [at for at in range(len(own)) if tuple(own[at : at + len(run_words)]) == run_words]:
        del own[starts[0] : starts[0] + len(run_words)]
    folders = [folder for folder in name.lower().split("/")[:-1] if words(folder) != run_words]
    for parts in (own, folders):
        marked = [index for index, word in enumerate(parts) if word in _PHASES]
        if marked:
            side = _PHASES[parts.pop(marked[-1])]
            # A clock time in the name differs between the two sides of one origin.
            kept = [word for word in own if not is_clock(word)]
            return side, "-".join([*folders, *kept])
    return None, "-".join([*folders, *own])


def bound(name: str, run_id: str) -> str | None:
    """The end of the run that a lone time marks: `m1-start.txt` is its start, and `m1-drain-start.txt` is not."""
    own = set(words(bare(name))) - set(words(run_id)) - _OF_A_CLOCK - set(noise_words())
    return _BOUNDS.get(own.pop()) if len(own) == 1 else None


def roles(paths: Sequence[str]) -> list[Role]:
    """From names such as `warmup/`, `w1` or `control`, where the other names do not give those another meaning."""
    named = [_role(path) for path in paths]
    # A control beside a treatment is one arm of an experiment, and `flow-control` in every name is what is tested.
    if set(named) == {"control"} or any(map(_TREATMENT.search, paths)):
        named = ["measured" if role == "control" else role for role in named]
    settings = {role for path, role in zip(paths, named, strict=True) if _has_a_setting(path)}
    named = [
        "measured" if role in settings and "warm" not in path.lower() else role
        for path, role in zip(paths, named, strict=True)
    ]
    # A folder of warm-ups alone has `w1` and `w2`, while `uvicorn-w1` and `uvicorn-w2` count workers.
    if len(paths) > 1 and all(_WORKERS.search(path) and "warm" not in path.lower() for path in paths):
        return ["measured"] * len(paths)
    return named


def _has_a_setting(path: str) -> bool:
    """Whether a role's word has a number that counts no runs."""
    return any("." in number or int(number) > _MOST_OF_A_ROLE for number in _NUMBERED_ROLE.findall(path))


def _role(path: str) -> Role:
    return "warmup" if _WARMUP.search(_NOT_WARMUP.sub("", path)) else "control" if _CONTROL.search(path) else "measured"


def group(run_id: str) -> str | None:
    """`checkout-r2` is a repeat of `checkout`."""
    repeat = _REPEAT.fullmatch(run_id)
    return repeat[1] if repeat else None


def is_clock(word: str) -> bool:
    """A date or a Unix time, as in `20261225t1900`."""
    return bool(re.fullmatch(r"\d{8}[\dt]*z?", word))


def is_copy(path: str) -> bool:
    return bool(_COPY.search(path))


def shape(name: str) -> str:
    """What the names of one series of files share: `r1.json` and `r12.json` are both `r#.json`."""
    return unnumbered(name.rpartition("/")[2].lower())


def are_numbered_apart(one: str, other: str) -> bool:
    """Whether two names differ in their numbers or letters alone, as `app-1` and `app-2` or `pod-a` and `pod-b` do."""
    if is_copy(one) or is_copy(other):
        return False
    one, other = ("-".join(word for word in words(name) if word not in noise_words()) for name in (one, other))
    left, right = ([word for word in words(re.sub(r"\d", "", name)) if len(word) > 1] for name in (one, other))
    return one != other and left == right


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key that puts `r2` before `r10`."""
    return [(len(part.lstrip("0")) if part.isdecimal() else 0, part.lstrip("0") if part.isdecimal() else part)
            for part in re.split(r"(\d+)", text.lower())]  # fmt: skip
