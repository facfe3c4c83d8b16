"""Bytes to plain text, whichever editor or shell saved them."""

import re

# What UTF-8's ticks, blocks and micro sign look like once Windows has read them in one of its code pages.
_GARBLED = {"cp437": re.compile("Γ[£ûå]|┬╡"), "sloppy-windows-1252": re.compile("â[œ–†]|Âµ")}


def decode(data: bytes) -> str:
    """The text, with `\\n` line ends and no byte-order mark or colour codes. ValueError if it is not text."""
    text = _characters(data).replace("\ufeff", "")
    if "\x1b" in text:
        from ftfy.fixes import remove_terminal_escapes

        text = remove_terminal_escapes(text)
    for code_page, trace in _GARBLED.items():
        if not text.isascii() and trace.search(text):
            text = _ungarbled(text, code_page)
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


def _ungarbled(text: str, code_page: str) -> str:
    import ftfy.bad_codecs  # noqa: F401 (registers the sloppy code pages)

    return re.sub(
        r"[^\0-\x7f]+", lambda run: run[0].encode(code_page, "replace").decode(errors="replace"), text
    )
