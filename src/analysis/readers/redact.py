"""Text from a file loses what may be secret before it leaves a reader."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/\s\"']{1,500}@|(?<![^\s\"'=])[\w.%-]{1,99}:[^\s/@\"']{1,200}@(?=\w)")
_QUERY_STRING = re.compile(r"(?<=[\w/}*])(?:\?(?=[\w%$\[])|[;#](?=\w+=))(?:\$\{[^}\s]{0,99}\}|[^\s\"'}])*")
_SQL = re.compile(r"\s*(select|insert|update|delete|replace|call|set|with)\s", re.IGNORECASE)
_SQL_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'?|\"(?:[^\"\\]|\\.)*\"?|\b\d[\w.]*")
_SECRET_NAME = re.compile(r"passw|secret|token|auth|credential|cookie|api.?key|private", re.IGNORECASE)


def redact(text: str) -> str:
    """Without URL credentials, query strings and SQL literals."""
    if _SQL.match(text):
        return _SQL_LITERAL.sub("?", text)
    return _QUERY_STRING.sub("", _CREDENTIALS.sub("", text))


def names_a_secret(key: str) -> bool:
    """Whether the value of a setting so named had better be left out."""
    return bool(_SECRET_NAME.search(key))


def quoted(text: str) -> str:
    """A value as a message may show it."""
    shown = redact(text[:2000])
    return repr(shown if len(shown) <= 40 else shown[:39] + "…")
