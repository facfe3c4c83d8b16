"""The words and numbers in the names of runs, with the word that says what each number counts."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

_NUMBERED = re.compile(r"(?![^\W\d_]+\d+\.\d+[^\W\d_])([^\W\d_]*)(\d+(?:\.\d+)?)([^\W\d_]*)")
"""A number with any letters around it, other than a name like `m5.4xlarge`."""
_PAIRS = re.compile(r"(?:[^\W\d_]+\d+){2,}")
_THOUSANDS = re.compile(r"(?i)k(?:u|vus?|users|rps|qps|req|rows)?")
_MILLICORES = re.compile(r"(?i)(cpus?[-_]?)(\d+)m(?![a-z])")
_SCALES: tuple[dict[str, int], ...] = (
    {"kb": 1, "mb": 2**10, "gb": 2**20},
    {"ki": 1, "mi": 2**10, "gi": 2**20},
    {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000},
    {"m": 1, "g": 2**10},
    {"k": 1, "m": 1000},
)
"""Units that measure one thing. What `m` means shows only in its company."""
UNITS = frozenset(unit for scale in _SCALES for unit in scale) - {"k"}
_SWITCH_BEFORE = re.compile(r"(?i)non?|with(out)?|sem|com|sin|con|mit|ohne|avec|sans")
_SWITCH_AFTER = re.compile(r"(?i)on|off|enabled|disabled")


class Token(NamedTuple):
    """A word, or a number with the word before it and the one after."""

    text: str
    number: float | None = None
    before: str = ""
    after: str = ""
    digits: str = ""
    """The number as it was spelled."""


def unnumbered(name: str) -> str:
    """`r#` for both `r1` and `r12`."""
    return re.sub(r"\d+", "#", name)


def in_one_unit(names: Mapping[str, str]) -> dict[str, str]:
    """`512mb` beside `1gb` becomes `512mb` beside `1024mb`. A name with two such amounts may mean two things."""
    names = {run: _MILLICORES.sub(lambda cpu: f"{cpu[1]}{int(cpu[2]) / 1000:g}", name) for run, name in names.items()}
    for scale in _SCALES:
        amount = re.compile(rf"(?i)(\d+(?:\.\d+)?)({'|'.join(scale)})(?![a-z\d])")
        found = {run: list(amount.finditer(name)) for run, name in names.items()}
        units = {own[2].lower() for each in found.values() for own in each}
        if len(units) < 2 or any(len(each) > 1 for each in found.values()):
            continue
        least = min(units, key=scale.__getitem__)
        for run, (own,) in ((run, each) for run, each in found.items() if each):
            number = float(own[1]) * scale[own[2].lower()] / scale[least]
            names[run] = amount.sub(f"{number:.15g}{least}", names[run])
    return names


def names_after_numbers(paths: Collection[Sequence[str]]) -> set[str]:
    """In `100-go` beside `100-node`, neither word says what is counted, since each takes the other's place."""
    following: dict[tuple[int, str], set[str]] = defaultdict(set)
    for words in paths:
        for at, (number, word) in enumerate(pairwise(words)):
            if number.isdecimal() and word.isalpha():
                following[at, number].add(word)
    return {word for rivals in following.values() if len(rivals) > 1 for word in rivals}


def tokens_of(words: Sequence[str], names: Collection[str] = ()) -> list[Token]:
    """A bare number takes the word that counts it (`4_workers`), or else the word before it (`workers_4`)."""
    parted = [part for word in words for part in (re.findall(r"\D+\d+", word) if _PAIRS.fullmatch(word) else [word])]
    tokens: list[Token] = []
    waiting = _with_switches_joined(parted)
    while waiting:
        word = waiting.pop(0)
        if not (match := _NUMBERED.fullmatch(word)):
            tokens.append(Token(word))
            continue
        before, digits, after = match.groups()
        number = float(digits)
        if _THOUSANDS.fullmatch(after):
            number, after = 1000 * number, after[1:]
        follows_a_word = bool(tokens and tokens[-1].text.isalpha())
        if not (before or after) and waiting and waiting[0].isalpha() and waiting[0] not in names:
            has_its_own_number = bool(waiting[1:]) and waiting[1].isdecimal()
            if not has_its_own_number and (waiting[0].lower().endswith("s") or not follows_a_word):
                after = waiting.pop(0)
                word = f"{word}-{after}"
        if not before and follows_a_word and (not after or after.lower() in UNITS):
            before = tokens.pop().text
            word = f"{before}-{word}"
        tokens.append(Token(word, number, before, after, digits))
    return tokens


def _with_switches_joined(words: Sequence[str]) -> list[str]:
    """`no-index` and `gzip-off` are one word each, since half of either says nothing."""
    joined: list[str] = []
    for word in words:
        is_pair = joined and joined[-1].isalpha() and word.isalpha()
        if is_pair and (_SWITCH_BEFORE.fullmatch(joined[-1]) or _SWITCH_AFTER.fullmatch(word)):
            joined[-1] += f"-{word}"
        else:
            joined.append(word)
    return joined
