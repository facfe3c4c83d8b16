"""What may be secret, taken out of one piece of text. `readers/secrets.py` applies it to all that readers find."""

import re
from functools import lru_cache

from analysis.printable import printable
from analysis.readers.parsing.credentials import HIDDEN, is_a_secrets_name, without_credentials, without_known_keys
from analysis.readers.parsing.sql import without_literals
from analysis.readers.parsing.words import SHORTEST_CODE, is_code, is_opaque

ID = "{id}"

# Most metrics and labels. A login, a statement or a named value needs a space or a sign, so only a shape can tell here.
_ONE_WORD = re.compile(r"[\w./-]*")
# A password may hold a slash, but what looks like a web server's port is one.
_URL_LOGIN = re.compile(
    r"""(?<=://)(?:(?!(?:(?<=http://)|(?<=https://))[\w.-]+:\d{1,5}[/?#])[^/\s"':@?\[]{0,99}:"""
    r"""(?:(?:(?!\?\w+=)[^\s"']){0,500}|[^/\s"']{1,500})|[^/\s"'?]{1,500})@"""
)
# Logins with no scheme before them: curl's, Go's for MySQL, and Oracle's.
_BARE_LOGIN = re.compile(
    r"""(?<![^\s"'=])[\w.%-]{1,99}:(?:[^\s/@"']{1,200}@(?=\w)|(?!//)[^\s"']{1,200}@(?=tcp\())|(?<=:thin:)[^\s"'@]{1,200}(?=@)"""
)
_QUERY_STRING = re.compile(r"(?<=[\w/}*])(?:\?(?=[\w%$\[])|[;#](?=\w+=))(?:\$\{[^}\s]{0,99}\}|[^\s\"'}])*")
_PAIRS = re.compile(r"(?<=\S)\?(?=[\w&.%-]{0,99}=)[^\s\"'}]*")
_URL = re.compile(r"://\S+")
_LONG_RUN = re.compile(rf"(?<![\w%+~.-])[\w%+~.-]{{{SHORTEST_CODE},}}=*", re.ASCII)
_OF_ONE_KIND = re.compile(r"[\d.eE+-]+|[a-z_.-]+|[A-Z_.-]+")
# "Update cart 2" and "Set language to English" are names of requests, so a first word is not enough.
_STATEMENT = (
    r"select\b.{1,999}?\bfrom\s|select\s+(?:[\w.]+\(|['\"$]|/\*)|(?:insert|replace|merge)\s+(?:ignore\s+)?into\s"
    r"|update\s+\S{1,99}\s+(?:\w+\s+){0,2}set\s|delete\s+from\s|call\s+[\w.]+\(|with\s+\w+\s+as\s*\("
    r"|(?:alter|create)\s+(?:role|user)\s.{0,200}?\b(?:password|identified|set)\s|do\s+\$"
    r"|(?:alter\s+\w+\s+(?:\S+\s+)?)?(?-i:SET|set)\s+(?:\w+\s+)?(?:[\w.@]+\s*:?=|\w+[._][\w.]+\s+to\s)|(?-i:SET\s+\w+\s+TO\s)"
)
_SQL = re.compile(rf"^[\s(]*/\*(?=.*\b(?:{_STATEMENT}))|(?<![\w/-])(?:{_STATEMENT})|duplicate entry\s", re.I)
_MAY_HOLD_A_VALUE = re.compile(
    r"""['"=<>($\u2018\u2019]|/\*|--|^[A-Z]{4}|(?i:^(?:set\s|alter\s|create\s|select\s+\d))"""
)
_END_OF_A_LABEL = re.compile(r'(?<!\\)"(?=[,}])|$')
_COMPARISON = re.compile(r"""( ?= ?(?:\?|\$\d+|:\w+|%s|\w+\(|["`]?\w+["`]?\.["`]?[a-z_]+\b["`]?(?![\w.-])))""")
_TAG = re.compile(r"""((?:^|,)[ "']*([\w.-]+)[ "']*:)[^,]*""")
_KEYS_VALUE = re.compile(r"(?<=\bKey \()([^()]{1,200}\)=\().*(?=\))")
# A word, a number with its unit, or a time. Anything else in a cell that should hold a figure may be a password.
_PLAIN = re.compile(r"[\W\d]*(?:[A-Z]?[a-z]{1,9}|[^\W\d]{1,4})?\W*|[\W\d]*(?:[^\W\d]{1,3}[\W\d]*)?[A-Z]{0,4}[\W\d]*")


@lru_cache(maxsize=16384)
def redact(text: str) -> str:
    """One printable line, without logins, query strings, passwords, tokens and SQL literals."""
    text = printable(text)
    if _ONE_WORD.fullmatch(text):
        return _without_tokens(without_known_keys(text))
    found = _SQL.search(_one_line(text))
    if not (found and _MAY_HOLD_A_VALUE.search(text[found.start() :])):
        return _without_secrets(text)
    before, rest = text[: found.start()], text[found.start() :]
    # In a query of Prometheus', a statement ends with the label that holds it.
    end = next(_END_OF_A_LABEL.finditer(rest)).start() if before.endswith(('="', '~"')) else len(rest)
    statement = without_literals(rest[:end].replace('\\"', '"'), quoted_names=None)
    return _without_secrets(before) + _after_sql(statement) + _without_secrets(rest[end:])


def redact_selector(name: str) -> str:
    """A metric with its tags in braces, as a threshold names it."""
    metric, brace, tags = name.partition("{")
    if not (brace and tags.endswith("}")):
        return redact(name)
    tags = _TAG.sub(lambda tag: tag[1] + HIDDEN if is_a_secrets_name(tag[2]) else tag[0], redact(tags[:-1]))
    return f"{redact(metric)}{{{tags}}}"


def redact_prose(prose: str) -> str:
    """What a person typed, such as a note with a link to a dashboard. Only its URLs and credentials change."""
    prose = _URL.sub(lambda url: _without_tokens(_bare_addresses(url[0])), printable(prose))
    return "\n".join(map(without_credentials, without_known_keys(prose).split("\n")))


def without_logins(text: str) -> str:
    """The text without the user and password of any URL."""
    return _URL_LOGIN.sub("", text) if "@" in text else text


def _bare_addresses(text: str) -> str:
    """The text without logins and query strings."""
    if "@" in text:
        text = _BARE_LOGIN.sub("", without_logins(text))
    return _PAIRS.sub("", _QUERY_STRING.sub("", text))


def _one_line(text: str) -> str:
    return text.replace("\n", " ").replace("\t", " ")


def _without_secrets(text: str) -> str:
    text = without_credentials(_bare_addresses(_one_line(text)))
    return _without_tokens(_KEYS_VALUE.sub(r"\1?", text))


def _after_sql(statement: str) -> str:
    """A message may go on after its statement. `token = ?` and `a.token = b.token` hide nothing more."""
    return "".join(
        part if number % 2 else _without_secrets(part) for number, part in enumerate(_COMPARISON.split(statement))
    )


def _without_tokens(text: str) -> str:
    def masked(run: re.Match[str]) -> str:
        before = text[max(0, run.start() - 2) : run.start()]
        if before.endswith("/") and before != "//":
            return ID if is_opaque(run[0]) or is_code(run[0]) else run[0]
        # Outside a path, a long number is a figure, and letters of one case are a name.
        return HIDDEN if before != "//" and not _OF_ONE_KIND.fullmatch(run[0]) and is_opaque(run[0]) else run[0]

    return _LONG_RUN.sub(masked, text)


def quoted(text: str) -> str:
    """A value that could not be read, as a message may show it."""
    shown = " ".join(
        word if len(word) <= 40 and _PLAIN.fullmatch(word) else HIDDEN for word in redact(text[:2000]).split(" ")
    )
    return repr(shown if len(shown) <= 40 else shown[:39] + "…")
