"""The name of an endpoint, alike for every load generator and for summaries and raw samples."""

import re
from functools import lru_cache
from urllib.parse import unquote

from analysis.printable import printable
from analysis.readers.parsing.redact import ID, redact, without_logins
from analysis.readers.parsing.words import is_opaque, word_share

PATH = re.compile(r"""(://[^/\s"]*|^|(?<=[\s:('])(?=/[^/\s])|(?<!\S)(?!http/)[a-z][\w.-]*)(/[^\s"]*)""")
"""What comes before a path, and the path."""

_LONGEST_READ, _LONGEST_KEPT = 2000, 200
_QUERY = re.compile(r"(?<=\S)\?(?=[\w%$&\[]).*", re.DOTALL)
_LOGIN = re.compile(r"(?<=://)[^/?#\s]*@")
_PUNCTUATION = ".,;:!?')"
_PLACEHOLDER = re.compile(r"[a-z_-]*[$:#]?\{[\w.*-]*\}(?:\.[a-z]+)?|\[(?!hidden)\w+\]|<[\w:]+>|:[a-z]\w*|\*+")
_LETTERS = re.compile(r"[$@]?(?:[^\W\d]|[-.:]){0,80}")
_NUMBERED_WORD = re.compile(
    r"[A-Za-z_.-]{1,16}\d{1,2}(?:[a-z_.-]{1,8}\d?)?|v\d{1,2}(?:\.\d{1,2}){1,2}|(?:2fa|3ds?|[xh]26\d|sha\d{3})(?:-[a-z]+)*"
    r"|\d{1,4}(?:m?s|[kKmM][bB])"
)
_WORDS_AND_A_NUMBER = re.compile(r"[A-Za-z_.-]+\d{1,2}[A-Za-z_.-]*")
_WORD_THEN_ID = re.compile(r"([A-Za-z_.-]+)([-_])(?:\d{3,}|\{id\})")
_MANY_HUMPS = re.compile(r"(?:[a-z][A-Z].*){2}|[A-Z]{2}[a-z]+[A-Z]{2}")
_PLAIN_WORD_SHARE = 0.7
"""A name may hold an abbreviation or a version beside its words."""
_SHORTEST_ID = 5


@lru_cache(maxsize=4096)
def endpoint_name(text: str) -> str:
    """`https://ann:pw@shop/orders/17?token=x` becomes `https://shop/orders/{id}`. Words and other text stay."""
    text = without_logins(printable(text[:_LONGEST_READ]))
    # A script may leave spaces in a query string, so nothing after its start is kept.
    return without_ids(_QUERY.sub("", _LOGIN.sub("", text)) if "/" in text or "=" in text else text)


def without_ids(text: str) -> str:
    """A message on one short line, with no secret, and with `{id}` for each id in its paths."""
    text = redact(text[:_LONGEST_READ])
    return PATH.sub(_path_without_ids, " ".join(text.split()))[:_LONGEST_KEPT]


def is_plain_word(segment: str) -> bool:
    """Whether it reads as words. What is neither that nor an id by its shape is told by the company that it keeps."""
    is_short = len(segment) < _SHORTEST_ID and segment.isalpha()
    return is_short or bool(_LETTERS.fullmatch(segment) and word_share(segment) >= _PLAIN_WORD_SHARE)


def _path_without_ids(found: re.Match[str]) -> str:
    path = found[2].rstrip(_PUNCTUATION)
    segments = map(_segment_without_id, path.split("/"))
    return found[1] + "/".join(segments) + found[2][len(path) :]


@lru_cache(maxsize=4096)
def _segment_without_id(segment: str) -> str:
    """`order-1017` keeps its word, as does `login.php-105`, which is how JMeter's recorder numbers requests."""
    if (numbered := _WORD_THEN_ID.fullmatch(segment)) and is_plain_word(numbered[1]) and not _is_id(numbered[1]):
        return numbered[1] + numbered[2] + ID
    return ID if _is_id(segment) else segment


def _is_id(segment: str) -> bool:
    segment = unquote(segment).replace(" ", "-")
    if _PLACEHOLDER.fullmatch(segment) or _NUMBERED_WORD.fullmatch(segment):
        return False
    if _LETTERS.fullmatch(segment):
        return is_opaque(segment) or bool(_MANY_HUMPS.search(segment) and word_share(segment) < 1 / 2)
    return not (_WORDS_AND_A_NUMBER.fullmatch(segment) and word_share(segment) >= _PLAIN_WORD_SHARE)
