"""What a file's name suggests: its run, its phase, the run's role. Never a verdict."""

import re
from pathlib import PurePosixPath

from analysis.readers.sample import Phase
from analysis.session.settings import Role

_EDGE = r"(?<![^\W_])(?:{})(?![^\W_])"  # whole words, where _ also parts words
_GENERIC = re.compile(
    _EDGE.format(
        r"k6|perfscale|(?:handle|end-of-test)?summary(?:export)?|handle|export|machine|readable|console|std(?:out|err)"
        r"|out(?:put)?|logs?|raw|samples|points|metrics|results?|report|(?:nd)?json|csv|times?|timings?|session"
    ),
    re.IGNORECASE,
)
_INSTANCE = re.compile(
    _EDGE.format(r"(?:instance|inst|node|gen|generator|loadgen|lg|worker|shard|runner|agent|segment|pod)[-_]?(?:\d+)"
                 r"|(?:instance|node|generator|loadgen|worker|shard|runner|agent)[-_][a-z]"),
    re.IGNORECASE,
)  # fmt: skip
_PHASES: dict[str, Phase] = {
    **dict.fromkeys(["before", "pre", "start", "begin", "open", "opening", "initial", "first", "t0"], "before"),
    **dict.fromkeys(["after", "post", "end", "stop", "close", "closing", "final", "last", "t1"], "after"),
}
_WARMUP = re.compile(_EDGE.format(r"(?:pre)?warm(?:[-_ ]?ups?|ing)?\d*|wu?\d+"), re.IGNORECASE)
_CONTROL = re.compile(_EDGE.format(r"(?:controls?|ctrl)\d*"), re.IGNORECASE)
_REPEAT = re.compile(r"(.*[^\W\d_].*?)[-_](?:r|run|rep)[-_]?\d+", re.IGNORECASE)


def words(text: str) -> tuple[str, ...]:
    """Lower-case words, so that `c1` is found in `C1_drain` and not in `c10`."""
    return tuple(re.findall(r"[^\W_]+", text.lower()))


def find_words(wanted: tuple[str, ...], among: tuple[str, ...]) -> int | None:
    """Where `wanted` stands in `among`, in order and together."""
    starts = range(len(among) - len(wanted) + 1) if wanted else ()
    return next((start for start in starts if among[start : start + len(wanted)] == wanted), None)


def bare(name: str) -> str:
    """A file's name without its folders and its ending."""
    return re.sub(r"(?i)(\.[a-z]{2,11})?(\.gz)?$", "", name.rpartition("/")[2], count=1)


def stem(text: str) -> str:
    """What tells one run's k6 output from another's: `k6-summary-w1` gives `w1`."""
    return re.sub(r"([-_. ])[-_. ]+", r"\1", _GENERIC.sub("", _INSTANCE.sub("", text))).strip("-_. ")


def home(name: str) -> str:
    """The folder that a k6 output speaks for: its own, or the one above a folder like `k6/` or `node-1/`."""
    parts = list(PurePosixPath(name).parts[:-1])
    while parts and not stem(parts[-1]):
        parts.pop()
    return "/".join(parts)


def phase_and_origin(name: str, run_id: str) -> tuple[Phase | None, str]:
    """`app-2-before.prom` is `before`, from the origin `app-2`. The run's own name does not count."""
    own = list(words(bare(name)))
    run_words = words(run_id.rpartition("/")[2])
    if (start := find_words(run_words, tuple(own))) is not None:
        del own[start : start + len(run_words)]
    folders = [folder for folder in name.lower().split("/")[:-1] if words(folder) != run_words]
    for parts in (own, folders):
        marked = [index for index, word in enumerate(parts) if word in _PHASES]
        if marked:
            phase = _PHASES[parts.pop(marked[-1])]
            # A clock time in the name differs between the two sides of one origin.
            kept = [word for word in own if not re.fullmatch(r"[\dt]{6,}z?", word)]
            return phase, "-".join([*folders, *kept])
    return None, "-".join([*folders, *own])


def role(path: str) -> Role:
    """From names such as `warmup/`, `w1` or `control`."""
    return "warmup" if _WARMUP.search(path) else "control" if _CONTROL.search(path) else "measured"


def group(run_id: str) -> str | None:
    """`checkout-r2` is a repeat of `checkout`."""
    repeat = _REPEAT.fullmatch(run_id)
    return repeat[1] if repeat else None


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key that puts `r2` before `r10`."""
    return [(len(part.lstrip("0")) if part.isdecimal() else 0, part.lstrip("0") if part.isdecimal() else part)
            for part in re.split(r"(\d+)", text.lower())]  # fmt: skip
