"""Tags made safe to keep: no credentials, query strings or ids, and never too many different ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from statistics import median

from analysis.readers.parsing.credentials import names_a_secret
from analysis.readers.parsing.names import PATH, endpoint_name, is_plain_word
from analysis.readers.parsing.redact import ID

Tags = tuple[tuple[str, str], ...]

MANY = "(many)"
MOST_VALUES = 500
"""A tag with more values than this, once URLs are cleaned, reads `(many)` throughout."""
MOST_SIBLINGS = 50
"""More different segments than this at one place in a path are ids, unless most of them read as words."""
MOST_WORDS = 400
"""No service has more routes than this under one path. They are data, such as users' names."""
REGULAR_FACTOR = 10
"""In a crowd of segments or names, one that comes this many times as often as is usual is no id."""
STRAY_POINTS = 50
"""About five requests. A segment with no more points than this, among ids, is an id, unless it reads as a word."""
MOST_TAG_SETS = 20_000
"""Past this many combinations, only the tags of `_ESSENTIAL` are kept."""

CELL_BREAK = "\x1f"
BULK_BLANKS = (
    (r'\?\w+=([^"\\\x1f]|\\[^\x1f])*', "?_="),
    (r'(://[^"\\\s\x1f?@]*/[A-Za-z_.-]+[-_])\d{3,}', r"\1000"),
    (r'(://[^"\\\s\x1f?@]*/)(?:\d+\b|\d\w{3}|[\w-]*\d{4})[\w-]*', r"\1000"),
)
"""RE2 replacements on a line's tags, as JSON or as joined cells, that do not change what `cleaned` gives."""

_ESSENTIAL = frozenset({"scenario", "group", "name", "status", "expected_response", "ok"})
_PER_ITERATION = frozenset({"vu", "iter"})
_SECRET_KEY = re.compile(r"session|jwt|bearer", re.IGNORECASE)
_STAGE = re.compile(r"::(setup|teardown)(?=::|$)")


@lru_cache(maxsize=1024)
def is_private(key: str) -> bool:
    return key in _PER_ITERATION or endpoint_name(key) != key or names_a_secret(key) or bool(_SECRET_KEY.search(key))


def cleaned(tags: Mapping[str, object]) -> Tags:
    """In a fixed order, and without empty tags, which CSV cannot tell from absent ones."""
    kept = [
        (key, MANY if is_private(key) else endpoint_name(str(value)))
        for key, value in tags.items()
        if value not in ("", None)
    ]
    return tuple(sorted((endpoint_name(key), value) for key, value in kept))


def _without_strays(points: Mapping[str, int]) -> dict[str, str]:
    """What each value of a tag becomes. Some random ids look like words, but only words come back."""
    paths = {value: value.split("/") for value in points}
    for depth in range(1, max(map(len, paths.values()))):
        places: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        deep = {value: path for value, path in paths.items() if len(path) > depth}
        for value, path in deep.items():
            places[tuple(path[:depth])][path[depth]] += points[value]
        for path in deep.values():
            place = places[tuple(path[:depth])]
            if place[path[depth]] <= min(STRAY_POINTS, place[ID] / 5) and place[ID] and not is_plain_word(path[depth]):
                path[depth] = ID
    return {value: "/".join(path) for value, path in paths.items()}


class _Crowd:
    """The values met at one place. Once they are too many to be words, only the regulars keep their identity."""

    def __init__(self, most: int, most_words: int) -> None:
        self._most, self._most_words = most, most_words
        self._words = 0
        self._points: dict[str, int] = {}
        self.regulars: frozenset[str] | None = None
        """None while it is no crowd."""

    def __contains__(self, value: str) -> bool:
        return value in self._points

    def meet(self, value: str, points: int) -> None:
        if self.regulars is None and value not in self._points:
            self._points[value] = points
            self._words += is_plain_word(value)
            are_words = self._words > len(self._points) / 2
            if len(self._points) > (self._most_words if are_words else self._most):
                least = max(STRAY_POINTS, REGULAR_FACTOR * median(self._points.values()))
                self.regulars = frozenset(
                    segment for segment, count in self._points.items() if count > least and ID not in segment
                )


class TagSets:
    """Numbers each combination of tags. Points carry the number, and the text is written last.

    By then it is known which tags turned out to be ids, so their first values are not kept either.
    """

    def __init__(self) -> None:
        self._numbers: dict[Tags, int] = {}
        self._values: defaultdict[str, _Crowd] = defaultdict(lambda: _Crowd(MOST_VALUES, MOST_VALUES))
        self._siblings: defaultdict[str, _Crowd] = defaultdict(lambda: _Crowd(MOST_SIBLINGS, MOST_WORDS))
        self._crowded_out: set[str] = set()
        self.hidden: set[str] = set()

    def number(self, tags: Tags, points: int = 1) -> int:
        """`points` is how many carry these tags in the block at hand. Ask for its commonest first."""
        if tags not in self._numbers:
            tags = self._folded(tags, points)
        if tags not in self._numbers and len(self._numbers) >= MOST_TAG_SETS:
            self._crowded_out.update(key for key, _ in tags if key not in _ESSENTIAL)
            tags = tuple(tag for tag in tags if tag[0] in _ESSENTIAL)
            if max(len(self._numbers), len(self._crowded_out)) >= 5 * MOST_TAG_SETS:
                raise ValueError(f"has more than {5 * MOST_TAG_SETS:,} combinations of tags")
        return self._numbers.setdefault(tags, len(self._numbers))

    def table(self, points: Mapping[int, int]) -> list[dict[str, str]]:
        """Each number's tags. `points` says how many points carry each number."""
        self.hidden |= self._crowded_out
        sets = [{key: self._without_crowds(value) for key, value in tags} for tags in self._numbers]
        by_value: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for number, tags in enumerate(sets):
            for key, value in tags.items():
                by_value[key][value] += points.get(number, 0)
        kept = {key: _without_strays(values) for key, values in by_value.items()}
        return [{key: self._shown(key, kept[key][value]) for key, value in tags.items()} for tags in sets]

    def _folded(self, tags: Tags, points: int) -> Tags:
        folded = []
        for key, value in tags:
            if key not in self.hidden and value not in self._values[key]:
                value = self._without_crowds(value, points)
                self._values[key].meet(value, points)
                if value == MANY or self._values[key].regulars is not None:
                    self.hidden.add(key)
            folded.append((key, self._shown(key, value)))
        return tuple(folded)

    def _shown(self, key: str, value: str) -> str:
        if key not in self.hidden or (key == "name" and value in (self._values[key].regulars or ())):
            return value
        # The group is how setup and teardown are known.
        stage = _STAGE.match(value) if key == "group" else None
        return stage[0] if stage else MANY

    def _without_crowds(self, value: str, points: int = 1) -> str:
        return PATH.sub(lambda match: self._path_without_crowds(match, points), value) if "/" in value else value

    def _path_without_crowds(self, match: re.Match[str], points: int) -> str:
        path = match[1]
        for segment in match[2].split("/")[1:]:
            siblings = self._siblings[path]
            siblings.meet(segment, points)
            path += "/" + (segment if siblings.regulars is None or segment in siblings.regulars else ID)
        return path
