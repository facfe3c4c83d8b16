"""SQL with every value taken out, whichever way MySQL or PostgreSQL lets it be quoted."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 2000
# Whether a backslash escapes a quote is a server's setting, so nothing tells where such a string ends. Nor does
# anything where an editor curled the quotes. Those tokens, like any that is cut off, take the rest of the text.
_TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*) | (?P<comment>/\*) | (?P<hash>\#(?![>\-\#]))
      | (?P<literal>e'(?:[^'\\]|\\.|'')*+(?:'|.*)
                   | (?:[a-z]|u&|_\w+)?'(?:[^'\\]|\\[^']|'')*+(?:'|.*)
                   | \$(?P<tag>(?:[^\W\d]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)
                   | \.?\d(?:e[-+]|[\w.])*
                   | [\u2018\u2019\u201c\u201d].*)
      | (?P<quoted>(?:u&)?"(?:[^"\\]|\\[^"]|"")*+(?:"|.*))
      | (?P<parameter>\$\d+|\?) | (?P<word>`[^`]*`?|\w[\w$]*) | (?P<sign>[<>!:=~]+|.)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_SETTING = re.compile(r"(?:alter (?:system|role|user|database|function)\b.* )?set ")
_OF_A_LOGIN = re.compile(r".*\bidentified (?:with \S+ )?(?:by|as)$|(?:create|alter) (?:role|user|group) .*\bpassword$")
_OF_A_SECRET = re.compile(r"(?:passw(?:or)?d|pwd|secret|token|jwt|_key)[`\"]? (?:=|<>|!=|like)$")
_BEFORE_A_VALUE = re.compile(r"(?:[<>=~]|\b(?:i?like|regexp|between|then|else))$|\bbetween \S+ and$")
# The brackets after INSERT INTO and a table hold names. Others that hold no query or condition hold values.
_IN_A_LIST = re.compile(r"(?!.*\binto [^(]*\([^()]*$).*\((?! select)[^()]*(?<=[(,])$")
_SWITCHES = frozenset({"default", "on", "off", "true", "false", "null"})


class _Token(NamedTuple):
    kind: str
    text: str
    after_space: bool


@lru_cache(maxsize=16384)
def without_literals(sql: str, *, quoted_names: bool | None = True) -> str:
    """The statement on one line, with `?` for each value, and without comments.

    With `quoted_names`, as in standard SQL, double quotes hold names, and without, as in MySQL, strings. Where the
    database is unknown, pass None: they then hold a string wherever a value could stand.
    """
    tokens = list(_tokens(sql[:_LONGEST], hash_comments=quoted_names is False))
    shown, before, is_assigned = "", "", False
    for token, following in zip(tokens, [*(token.text for token in tokens[1:]), ""], strict=False):
        is_value = token.kind == "literal" or (token.kind == "quoted" and quoted_names is False)
        if token.kind in ("word", "quoted") and not is_value:
            # SET takes a bare word for a string.
            is_name = following in ("=", "(") or before.endswith("@") or token.text.lower() in _SWITCHES
            is_setting = is_assigned and not is_name
            is_value = is_setting or _is_value(token, before, following, quoted_names)
        text = "?" if is_value else token.text
        shown += f" {text}" if token.after_space else text
        is_assigned = text != ";" and (
            is_assigned or (text.lower() in ("=", ":=", "to") and bool(_SETTING.match(before)))
        )
        before = "" if text == ";" else f"{before} {text.lower()}".lstrip()
    return " ".join(shown.split()).removesuffix(";").rstrip()


def _is_value(token: _Token, before: str, following: str, quoted_names: bool | None) -> bool:
    """For a word or double quotes. `before` is the statement so far, in lower case, with a space between tokens."""
    if before.endswith(("by", "as", "password")) and _OF_A_LOGIN.match(before):
        return token.text.lower() not in ("null", "password", "random")
    if token.kind == "word" or following == "." or before.endswith("."):
        return False
    if _OF_A_SECRET.search(before[-40:]):
        return True
    is_listed = following in (",", ")", "") and _IN_A_LIST.match(before)
    return quoted_names is None and bool(_BEFORE_A_VALUE.search(before[-40:]) or is_listed)


def _tokens(sql: str, *, hash_comments: bool) -> Iterator[_Token]:
    position, after_space = 0, False
    while found := _TOKEN.match(sql, position):
        kind, position = found.lastgroup or "", found.end()
        if kind == "comment":
            position = _end_of_comment(sql, found.start())
        elif kind == "hash" and hash_comments:
            position = (sql + "\n").index("\n", position)
        elif kind != "space":
            yield _Token(kind, found[0], after_space)
            after_space = False
            continue
        after_space = True


def _end_of_comment(sql: str, start: int) -> int:
    """PostgreSQL's comments nest."""
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
