"""Bytes to plain text, whichever editor or shell saved them."""

import re

# What UTF-8's ticks, blocks and micro sign look like after code page 437 or 1252.
_GARBLED = re.compile("Γ[£ûö]|┬╡|â[œ–]|Âµ")


def decode(data: bytes) -> str:
    """The text, with `\\n` line ends and no byte-order mark or colour codes. ValueError if it is not text."""
    text = _characters(data).replace("\ufeff", "")
    if "\x1b" in text or (not text.isascii() and _GARBLED.search(text)):
        from ftfy import fix_encoding, fixes

        text = "\n".join(map(fix_encoding, fixes.remove_terminal_escapes(text).split("\n")))
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _characters(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:
        return data.decode("ascii")
    from charset_normalizer import from_bytes

    # Tool output is full of symbols, which the default threshold takes for a wrong encoding.
    best = from_bytes(data, threshold=1.0, preemptive_behaviour=False).best()
    if best is None or "\0" in str(best):
        raise ValueError("is not text; save it as UTF-8")
    return str(best)
