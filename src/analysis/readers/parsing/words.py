"""Words told from ids and tokens, by their spelling alone."""

import re
from functools import lru_cache
from math import log
from string import ascii_lowercase

_SHORTEST_TOKEN = 16
"""Shorter runs of letters and digits are often names, such as the hash in a pod's."""
SHORTEST_CODE = 8
"""Alone between a path's slashes, fewer are enough for a secret."""

# Of each thousand letters of English text, from a to z.
_FREQUENCIES = (82, 15, 28, 43, 127, 22, 20, 61, 70, 2, 8, 40, 24, 67, 75, 19, 1, 60, 63, 91, 28, 10, 24, 2, 20, 1)
_LOG_ODDS = {letter: log(count * 26 / 1000) for letter, count in zip(ascii_lowercase, _FREQUENCIES, strict=True)}
_FOURTH_CONSONANT = re.compile(r"(?=[^aeiouy]{4})")
_CONSONANT_PENALTY = 1.5
_LEAST_MEAN_ODDS = -0.35
"""Halfway between a letter of English, which scores 0.35 on average, and a random one, which scores −1."""
_SHORT_WORD = re.compile(
    "as|at|by|db|id|in|is|my|no|of|on|or|to|up|css|csv|dns|faq|ftp|grpc|html|https?|job|json|jwt|pdf|rpc|sdk|sms|sql"
    "|ssl|tls|xml|js|jsp|php|aspx"
)
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PIECE = re.compile(r"[A-Za-z0-9]+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TIME = re.compile(r"(?:19|20)\d{6}T\d{4,12}Z?")
_MOST_DIGITS = 4
"""A name may hold a year, but hardly more digits than that."""


def word_share(text: str) -> float:
    """The share of its letters and digits that stand in words: 1 for `getUserById`, and near 0 for `x7Qp2Zk`."""
    length = sum(map(len, _PIECE.findall(text)))
    return sum(len(hump) for hump in _HUMP.findall(text) if _reads_well(hump.lower())) / length if length else 1


@lru_cache(maxsize=4096)
def is_opaque(text: str) -> bool:
    """Whether it is long and spells nothing, as a key, a hash or a UUID does."""
    if _UUID.fullmatch(text):
        return True
    pieces = [piece for piece in _PIECE.findall(text) if not _TIME.fullmatch(piece)]
    if any(len(piece) >= _SHORTEST_TOKEN and _is_random(piece) for piece in pieces):
        return True
    # Base64 has dashes of its own, which may leave no long piece.
    mixed = "".join(piece for piece in pieces if not (piece.islower() or piece.isupper() or piece.isdigit()))
    return len(mixed) >= _SHORTEST_TOKEN * 3 / 4 and len(text) >= _SHORTEST_TOKEN and word_share(mixed) < 1 / 2


def is_code(text: str) -> bool:
    """Whether it is a jumble of letters and digits, as a one-time code is."""
    is_mixed = text.isalnum() and not (text.isalpha() or text.isdigit() or _TIME.fullmatch(text))
    return is_mixed and len(text) >= SHORTEST_CODE and word_share(text) < 1 / 3


def _is_random(piece: str) -> bool:
    return sum(map(str.isdigit, piece)) > _MOST_DIGITS or word_share(piece) < 3 / 5


@lru_cache(maxsize=4096)
def _reads_well(letters: str) -> bool:
    if _SHORT_WORD.fullmatch(letters):
        return True
    odds = sum(map(_LOG_ODDS.__getitem__, letters)) - _CONSONANT_PENALTY * len(_FOURTH_CONSONANT.findall(letters))
    return len(letters) > 2 and not set(letters).isdisjoint("aeiouy") and odds > _LEAST_MEAN_ODDS * len(letters)
