"""What varies between the paths of runs: line them up, split them into words and numbers, and keep the differences.

`500ms/mvc1000users` beside `10ms/webflux70users` gives three columns: ms, a name, and users.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix
from typing import Literal

from analysis.formulas.dated_names import STAMP
from analysis.formulas.path_words import UNITS, Token, in_one_unit, names_after_numbers, tokens_of, unnumbered

Level = float | str
_Key = tuple[str, str]
"""The words before and after a number."""

_STAMP = re.compile(rf"(?<![\d.])(?:{STAMP}|[0-2]\d[.:][0-5]\d[.:][0-5]\d|\d{{10,14}})(?!\d)")
_ASSIGNED = re.compile(r"([^\W\d_][^\W_]*(?:_[^\W\d_]+)*)=([^\W_]+(?:\.[^\W_]+)*)")
_PER_SECOND = re.compile(r"(?i)(?<![a-z])(?:reqs?|requests)[-_ ](?:per[-_ ])?s(?:ec(?:ond)?)?(?![a-z])")
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,40}")
_AMOUNTS = re.compile(
    r"load|vus|users|rate|[rqt]ps|volume|rows|records|size|payload|pool|threads|workers|cpus?|cores|ratio"
)
"""These say what their numbers count, however few paths have them."""
_SIZED = ("payload", "dataset", "size", "volume")
"""Words such as `small` and `large` that follow one of these are its levels."""
_COPY = re.compile(r"(?i)(?: ?\(\d+\)|[-_ ]+copy(?:[-_ ]?\d+)?)+$")
ORDINALS = frozenset(
    """m r rep repeat run trial try attempt iter iteration durchlauf lauf versuch essai rodada execucao execução
    tentativa intento corrida ejecucion ejecución percobaan""".split()  # noqa: SIM905 (a list would fill a screen)
)


@dataclass(frozen=True)
class Column:
    """One thing that the paths spell. A run whose path lacks it is not in `levels`."""

    name: str
    """Empty where no word explains it."""
    kind: Literal["assigned", "number", "words", "stamp"]
    levels: Mapping[str, Level]


def columns_of(paths: Mapping[str, str], tests: Sequence[Collection[str]] = ()) -> list[Column]:
    """The columns that are not the same in every path. `paths` are by run, and each of `tests` has its runs."""
    columns = [column for segments in _lined_up(paths) for column in _columns_in(segments, tests)]
    return [column for column in columns if len({column.levels.get(run) for run in paths}) > 1]


def numbers_in(path: str) -> list[tuple[str, float]]:
    """Each number that one path spells, with the word for it: `users` and 1000 in `mvc1000users`."""
    tokens = [token for part in path.split("/") for token in tokens_of(re.split(r"[-_ ,+#()=]+", part))]
    return [(token.after or token.before, token.number) for token in tokens if token.number is not None]


def level_of(text: str) -> Level:
    """A number where it is one."""
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else text


def spelled(level: Level) -> str:
    """`8` for 8.0."""
    return level if isinstance(level, str) else f"{level:.15g}"


def _lined_up(paths: Mapping[str, str]) -> list[dict[str, str]]:
    """By depth, each run's folder or file there. A short path's parts go where their like are."""
    parts = {run: path.split("/") for run, path in paths.items()}
    depths = Counter(map(len, parts.values()))
    depth = max(depths, key=lambda length: (depths[length], length), default=0)
    parts |= _in_one_order({run: own for run, own in parts.items() if len(own) == depth})
    whole = [own for own in parts.values() if len(own) == depth]
    shapes = [{unnumbered(own[at].lower()) for own in whole} for at in range(depth)]
    lined: list[dict[str, str]] = [dict.fromkeys(paths, "") for _ in range(depth)]
    for run, own in parts.items():
        own = [*own[: depth - 1], "-".join(own[depth - 1 :])] if len(own) > depth else own
        at = 0
        for taken, part in enumerate(own):
            free = range(at, depth - len(own) + taken + 1)
            at = next((place for place in free if unnumbered(part.lower()) in shapes[place]), at)
            lined[at][run] = part
            at += 1
    return lined


def _in_one_order(parts: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """One name is one factor's, so `multi/mvc/3times` beside `sleep/3ms/mvc` is read as `multi/3times/mvc`.

    Only an amount gives up its place: `go/java` and `java/go` may be a client and a server.
    """
    places = Counter((part, at) for own in parts.values() for at, part in enumerate(own) if part.isalpha())
    usual = {part: at for (part, at), _ in reversed(places.most_common())}
    ordered = {run: list(own) for run, own in parts.items()}
    for run, own in parts.items():
        for at, part in enumerate(own):
            place = usual.get(part, at)
            if place != at and ordered[run][place][:1].isdecimal():
                ordered[run][at], ordered[run][place] = ordered[run][place], part
    return ordered


def _columns_in(segments: Mapping[str, str], tests: Sequence[Collection[str]]) -> Iterator[Column]:
    stamps: dict[str, Level] = {}
    assigned: dict[str, dict[str, Level]] = defaultdict(dict)
    parted: dict[str, list[str]] = {}
    converted = in_one_unit(segments)
    for run, text in converted.items():
        for key, value in _ASSIGNED.findall(text):
            assigned[key][run] = level_of(value)
        text = _PER_SECOND.sub("rps", _ASSIGNED.sub(" ", _COPY.sub("", text)))
        words = re.split(r"[-_ ,+#()]+|(?<=\d\d)\.(?=[^\W\d])", _STAMP.sub(" ", text))
        if marks := _STAMP.findall(text) + list(filter(_HASH.fullmatch, words)):
            stamps[run] = " ".join(marks)
        parted[run] = [word for word in words if word and not _HASH.fullmatch(word)]
    names = names_after_numbers(parted.values())
    numbers, words_left = _numbers({run: tokens_of(own, names) for run, own in parted.items()}, converted != segments)
    yield from (Column(key, "assigned", levels) for key, levels in assigned.items())
    yield from _worded(words_left, tests)
    yield from numbers
    yield Column("", "stamp", stamps)


def _worded(words: Mapping[str, list[str]], tests: Sequence[Collection[str]]) -> list[Column]:
    """The columns of the words that count nothing, less those that name a test."""
    # A later word may repeat one of the opening that all share, and still tell its path from the others.
    opening = commonprefix(list(words.values()))  # noqa: RUF071 (lists, not paths)
    words = {run: own[len(opening) :] for run, own in words.items()}
    worded = list(_words(words))
    is_whole_grid = len(worded) > 1 and len(set(map(len, words.values()))) == 1
    if len(tests) > 1 and not is_whole_grid:
        worded = list(_words(_without_tests(words, tests)))
    if opening and (name := opening[-1].lower()) in _SIZED:
        worded[0] = replace(worded[0], name=name)
    return worded


def _numbers(tokens: Mapping[str, Sequence[Token]], is_converted: bool) -> tuple[list[Column], dict[str, list[str]]]:
    """The numbers that most paths have under one word, and each path's other words.

    A number that few have is part of a name, as in `pool12` beside `baseline`, or `b200` beside `h100`. One that
    was converted is not as the user wrote it, so its name has the unit.
    """
    key_of = _key_finder(tokens)
    columns: dict[_Key, dict[str, Token]] = defaultdict(dict)
    spellings: dict[_Key, str] = {}
    words: dict[str, list[str]] = {run: [] for run in tokens}
    for run, own in tokens.items():
        for token in own:
            key = None if token.number is None else key_of(token)
            if key is None or token.number is None or run in columns[key]:
                words[run].append(token.text)
                continue
            columns[key][run] = token
            spelling = "_".join(key) if all(key) and is_converted else token.before if key[0] else token.after
            spellings[key] = max(spellings.get(key, ""), spelling.lower(), key=len)
            words[run] += [token.before] if token.before and not key[0] else []
    return [Column(spellings[key], "number", _levels(key, own)) for key, own in columns.items() if own], words


def _levels(key: _Key, tokens: Mapping[str, Token]) -> dict[str, Level]:
    """With a point and nothing to count, they are versions: `python3.10` is neither 3.1 nor less than `python3.9`."""
    before, after = key
    is_dotted = any("." in token.digits and token.number == float(token.digits) for token in tokens.values())
    is_version = is_dotted and bool(before) and not after and not _AMOUNTS.fullmatch(before)
    return {run: token.digits if is_version or token.number is None else token.number for run, token in tokens.items()}


def _key_finder(tokens: Mapping[str, Sequence[Token]]) -> Callable[[Token], _Key | None]:
    """For a number, the words that most paths know it by, or None if it is part of a name."""
    numbered = [(run, token) for run, own in tokens.items() for token in own if token.number is not None]
    named = sum(map(bool, tokens.values()))
    runs: dict[_Key, set[str]] = defaultdict(set)
    values: dict[_Key, set[float | None]] = defaultdict(set)
    for run, token in numbered:
        runs[_keys(token)[0]].add(run)
        values[_keys(token)[0]].add(token.number)

    def is_a_name(key: _Key) -> bool:
        """In `old-10`, `old-20` and `new-10`, neither word says what is counted, since each takes the other's place."""
        words = (other for other in values if other[0] and other[0] not in ORDINALS)
        rivals = (other for other in words if other[1] == key[1] and not runs[other] & runs[key])
        return bool(key[0]) and key[0] not in ORDINALS and any(values[other] & values[key] for other in rivals)

    # One number that only some paths have counts nothing, however many they are.
    counting = (key for key in values if len(values[key]) > 1 or len(runs[key]) == named)
    telling = {
        key for key in counting if _AMOUNTS.fullmatch(key[0]) or (2 * len(runs[key]) > named and not is_a_name(key))
    }
    others = Counter(key for _, token in numbered if _keys(token)[0] not in telling for key in _keys(token)[1:])
    has_a_series = any(len(own) > 1 for key, own in values.items() if key not in telling)

    def key_of(token: Token) -> _Key | None:
        own, *rest = _keys(token)
        if own in telling or (own[0] in ORDINALS and not token.after):
            return own
        return next((key for key in rest if 2 * others[key] > named and (key[1] or has_a_series)), None)

    return key_of


def _keys(token: Token) -> list[_Key]:
    """The words by which a number may be known, as (before, after), the most telling first."""
    before, after = token.before.lower(), token.after.lower()
    if after in UNITS:
        return [(before, after), ("", after)]
    if after:
        return [("", after.removesuffix("s"))]
    return [(before, ""), ("", "")]


def _without_tests(words: Mapping[str, list[str]], tests: Sequence[Collection[str]]) -> dict[str, list[str]]:
    """A word that each test has in all of its runs or in none names the test: `go-login` is `go`."""
    varying: set[str] = set()
    for runs in tests:
        each = [set(words[run]) for run in runs]
        varying |= set.union(*each) - set.intersection(*each)
    return {run: [word for word in own if word in varying] for run, own in words.items()}


def _words(words: Mapping[str, Sequence[str]]) -> Iterator[Column]:
    """The words that not all share, as one column, or as two where a first word combines freely with the rest."""
    present = [own for own in words.values() if own]
    shared = {word for word in present[0] if all(word in own for own in present)} if len(present) > 1 else set()
    if len({tuple(own) for own in present}) == 1 and len(present) < len(words):
        shared = set()  # the same word in some paths only, as in `run` beside `run-cached`
    own_words = {run: [word for word in own if word not in shared] for run, own in words.items()}
    pairs = {(own[0], "-".join(own[1:])) for own in own_words.values() if own}
    firsts, rests = ({pair[side] for pair in pairs} for side in (0, 1))
    is_grid = min(len(firsts), len(rests)) > 1 and len(firsts) + len(rests) <= len(pairs) + 1 and "" not in rests
    if is_grid:
        yield Column("", "words", {run: own[0] for run, own in own_words.items() if own})
        yield from _words({run: own[1:] for run, own in own_words.items()})
    else:
        yield Column("", "words", {run: "-".join(own) for run, own in own_words.items() if own})
