"""Passwords, tokens and keys, known by the name before them or by their own shape."""

import re
from functools import lru_cache

HIDDEN = "[hidden]"

_KINDS_OF_KEY = (
    "api|access|secret|private|signing|account|license|session|auth|app|client|consumer|master|encryption|subscription"
)
_SECRET_WORD = (
    r"pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|cookies?|authori[sz]ation|jwt|bearer|signature"
    rf"|(?:{_KINDS_OF_KEY}).?key(?:.?id)?|sess(?:ion)?.?id|(?<=[_.-])(?:pass|pw|auth|sid)|[cx]srf"
)
_SECRET_NAME = re.compile(
    rf"passw|secret|token|auth|credential|cookie|private|(?:{_SECRET_WORD})(?![a-z])|^(?:session|sid)$", re.I
)
_NAME = rf"(?:{_SECRET_WORD})(?:[_.-]?(?:confirm(?:ation)?|value|hash|base|\d))?"
_ENDS_AS_A_SECRET = re.compile(rf"{_NAME}$", re.I)
# These are ordinary words too, so a bare colon after one says nothing.
_SHORT_NAME = r"(?<![a-z0-9])(?:pass|pw|auth|sid|sig|otp|pin|cvv|session)"
_ANY_NAME = rf"(?:{_NAME}|{_SHORT_NAME})"
_QUOTE = r"""(?:\\*["']|&quot;|%22)"""
_EQUALS = r" *(?:=[~=>]?|:=|%3D) *"
# A host's port and a group's path, such as `::token::renew`, follow a colon too.
_COLON = r"(?: *:(?!:|\d{1,5}\b)|%3A) *"
_IS = rf"(?:{_QUOTE}\]?|\])?(?:{_EQUALS}|{_COLON})|{_QUOTE} *: *"
# Each value runs to the end of a text that is cut off.
_BRACKETED = r"\[[^\]]*\]?|\{[^}]*\}?|\([^)]*\)?"
_ENCLOSED = rf"[bu]?(?P<quote>{_QUOTE}).*?(?=(?<!\\)(?P=quote)|$)|{_BRACKETED}"
_TO_THE_NEXT_FIELD = r"""(?:(?![,;&] ?[\w.-]{1,99}[=:]|["'}]["')\]}]{0,9}(?:[\s,:\[]|$))\S)+"""
_TO_THE_END = r"""(?:(?!,[\w-]{1,99}:|["')}]["')\]}]{0,9}$).)+"""
_VALUE = rf"(?:{_ENCLOSED}|(?:(?:Bearer|Basic|Token) )?{_TO_THE_NEXT_FIELD})"
_REMARKS = "expired|invalid|missing|not|status|is|has|ok|null|none|undefined"
_OTHER_ATTRIBUTES = r"(?: [\w-]+=[^\s>]+){0,5}?"
_OPTIONS = r"(?:\S+ ){0,12}?"
_NO_WORD = r"(?=[a-z_-]*\d)(?=[\d_-]*[a-z])[\w.~+/=-]{8,}"

# What names a secret, and the secret after it. Most sessions hold none, so `re` compiles them on first use.
_NAMED = [
    # Any scheme may follow, with any number of parameters, and any cookie may be the session's.
    (rf"authori[sz]ation(?:{_IS})", rf"(?:{_ENCLOSED}|{_TO_THE_END})"),
    (rf"cookies?(?:{_IS}| )", rf"(?=[\w.%$-]+=){_TO_THE_END}"),
    # <password>…</password>
    (rf"(?:<|&lt;)[\w:.-]{{0,60}}?{_ANY_NAME}(?: [^<>]{{0,300}})?(?<!/)(?:>|&gt;)", r"(?!</).+?(?=</|&lt;/|$)"),
    # name="password" value="…", a form's part, and ('password', '…')
    (
        rf"""(?:{_NAME}){_QUOTE}(?:{_OTHER_ATTRIBUTES}[ ,]+{_QUOTE}?(?:value|content){_QUOTE}? ?[=:] ?"""
        rf"""|(?:\\r\\n){{2}}| {{2,}})"""
        rf"""|\({_QUOTE}[\w-]{{0,60}}?{_NAME}{_QUOTE}, ?""",
        _VALUE,
    ),
    # password=… and "token": "…". What follows `/token:` or reads `token: expired` is a remark.
    (
        rf"(?!(?<=/)\w+: |token: (?:{_REMARKS})\b){_NAME}(?:{_IS})|{_SHORT_NAME}(?:{_EQUALS}|{_QUOTE} *: *)",
        _VALUE,
    ),
    # Options of a command.
    (rf"(?<![\w-])--?[\w-]{{0,60}}?{_ANY_NAME} +(?!-)", _VALUE),
    (r"(?<!\S)(?:-u|--user|--proxy-user)[ =]?(?=\S+:\S)|(?<!\S)-b (?=\S+=)", _VALUE),
    (
        rf"\b(?:(?:mysql|mariadb)\w* {_OPTIONS}(?-i:-p)|redis-cli {_OPTIONS}-a |(?:sshpass|login) {_OPTIONS}-p )",
        _VALUE,
    ),
    # In a sentence.
    (rf"{_NAME} (?:is |was )?", rf"(?:(?=['\"]\w)(?:{_ENCLOSED})|{_NO_WORD})"),
]
_MAY_BE_NAMED = re.compile(rf"{_SECRET_WORD}|{_SHORT_NAME}|(?<!\S)--?[a-z]", re.I)
_ISSUERS = (
    r"gh[oprsu]_|github_pat_|gl(?:pat|sa|c)[-_]|xox[a-z]-|xapp-|[srp]k_(?:live|test)_|whsec_|shp(?:at|ss)_|dop_v1_"
    r"|ya29\.|hv[sb]\.|AIza"
)
_SHAPED = re.compile(
    r"(?:(?<=\b[Bb]earer )|(?<=\b[Bb]earer%20))(?![a-z]{1,12}\b(?![-.=+/]))[\w.~+/=-]+"
    r"|(?<=\bBasic )(?![A-Z]?[a-z]+\b)[\w+/]{8,}=*"
    r"|\beyJ[\w-]{8,}(?:\.[\w.-]*|$)|\b(?:AKIA|ASIA)[A-Z0-9]{12,}"
    rf"|\b(?:{_ISSUERS})[\w.-]{{8,}}|\b(?:sk-|hf_|npm_|pypi-|SG\.)(?=[\w.-]*[A-Z\d])[\w.-]{{16,}}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)",
    re.DOTALL,
)


def without_credentials(text: str) -> str:
    """`[hidden]` in place of each, in one line of text."""
    text = without_known_keys(text)
    if _MAY_BE_NAMED.search(text):
        for name, value in _NAMED:
            text = re.sub(rf"(?P<name>{name}){value}", _hidden, text, flags=re.I)
    return text


def without_known_keys(text: str) -> str:
    """Without what is a credential by its shape: a header's value, a JSON web token, or a key that names its issuer."""
    return _SHAPED.sub(HIDDEN, text)


@lru_cache(maxsize=4096)
def names_a_secret(key: str) -> bool:
    """Whether the value of a setting so named had better be left out."""
    return bool(_SECRET_NAME.search(key))


def is_a_secrets_name(key: str) -> bool:
    """Stricter, for the tags that a script chose: `token` holds a secret, and `token_type` does not."""
    return bool(_ENDS_AS_A_SECRET.search(key))


def _hidden(found: re.Match[str]) -> str:
    return found["name"] + (found.groupdict().get("quote") or "") + HIDDEN
