"""A file of any size as blocks of whole UTF-8 lines, hashed on the way."""

import codecs
import gzip
import hashlib
import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import BinaryIO, Literal, TypeVar

from analysis import phrases
from analysis.readers.raw.database import THREADS
from analysis.readers.raw.format import Parsed

BLOCK_BYTES = 8 * 2**20
LONGEST_LINE_BYTES = 8 * 2**20
MOST_UNPACKED_PER_BYTE = 500
"""k6's own output unpacks to about 25 times its size."""
_FEWEST_FOR_THREADS = 3
"""Starting threads takes longer than a small file, which comes as a block and its last row."""
_ENDS_IN_BARE_CR = re.compile(rb"[^\r\n]*+\r++[^\n]")

_Block = TypeVar("_Block")
_Read = TypeVar("_Read")


def in_parallel(parse: Callable[[_Block], _Read], blocks: Iterable[_Block]) -> Iterator[_Read]:
    """In order, and only a few blocks ahead. The parsers spend their time outside Python's lock."""
    rest = iter(blocks)
    if len(opening := list(islice(rest, _FEWEST_FOR_THREADS))) < _FEWEST_FOR_THREADS:
        yield from map(parse, opening)
        return
    waiting: deque[Future[_Read]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for block in chain((opening.pop(0) for _ in range(_FEWEST_FOR_THREADS)), rest):
            waiting.append(pool.submit(parse, block))
            if len(waiting) > THREADS + 1:
                yield waiting.popleft().result()
        for future in waiting:
            yield future.result()


def each_block(parse: Callable[[bytes], Parsed], blocks: Iterable[bytes]) -> Iterator[Parsed]:
    """Of a file whose lines stand alone, so that its blocks are parsed side by side."""

    def parsed(block: bytes) -> Parsed:
        return parse(block) if block.endswith(b"\n") else parse(block + b"\n")._replace(is_unfinished=True)

    return in_parallel(parsed, filter(None, blocks))


def plain(head: bytes) -> bytes:
    """A file's first bytes as ASCII would have them, whatever its encoding and its line ends."""
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return re.sub(rb"\r+\n?", b"\n", text) if b"\r" in text else text  # every file of a folder comes through here


class Blocks:
    """Iterate once. An unfinished line comes last, alone. Afterwards `stored` and `ending` describe the whole file."""

    def __init__(self, file: BinaryIO) -> None:
        self._packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self.stored = _Hashed(file)
        self.ending: Literal["whole", "cut", "corrupt"] = "whole"
        """How the gzip stream ended."""

    def __iter__(self) -> Iterator[bytes]:
        rest = b""
        chunks = self._unpacked() if self._packed else iter(lambda: self.stored.read(BLOCK_BYTES), b"")
        chunks = chain([first := next(chunks, b"")], chunks)
        if first.startswith(b"\0\0"):
            yield from chunks  # it is no text, and has no lines
        for chunk in _with_line_feeds(_as_utf8(chunks)):
            end = chunk.rfind(b"\n") + 1
            if len(rest) + (chunk.find(b"\n") if end else len(chunk)) > LONGEST_LINE_BYTES:
                raise ValueError(f"has a line longer than {phrases.size(LONGEST_LINE_BYTES)}")
            if end:
                yield _valid(rest + memoryview(chunk)[:end])
                rest = b""
            rest += chunk[end:]
        while self.stored.read(BLOCK_BYTES):  # what follows a break in a gzip stream is hashed too
            pass
        if rest:
            yield _valid(rest)

    def _unpacked(self) -> Iterator[bytes]:
        """In small reads, because a read that fails loses all that it had unpacked."""
        held, total = io.BytesIO(), 0
        try:
            with gzip.GzipFile(fileobj=self.stored) as stream:
                while piece := stream.read1(2**18):
                    total += held.write(piece)
                    if total > MOST_UNPACKED_PER_BYTE * self.stored.count + 8 * BLOCK_BYTES:
                        raise ValueError(f"unpacks to more than {MOST_UNPACKED_PER_BYTE} times its size")
                    if held.tell() >= BLOCK_BYTES:
                        yield held.getvalue()
                        held = io.BytesIO()
        except EOFError:
            self.ending = "cut"
        except (zlib.error, gzip.BadGzipFile) as error:
            if "CRC" in str(error):
                raise ValueError("has a wrong gzip checksum, so any value in it may be wrong; copy it again") from error
            self.ending = "corrupt"
        yield held.getvalue()


class _Hashed(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.hash = hashlib.sha256()
        self.count = 0

    def read(self, size: int = -1, /) -> bytes:
        chunk = self._file.read(size)
        self.hash.update(chunk)
        self.count += len(chunk)
        return chunk


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """PowerShell writes UTF-16 when k6's output is redirected."""
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decode = codecs.getincrementaldecoder("utf-16")(errors="replace").decode
        yield decode(first).encode()
        yield from (decode(chunk).encode() for chunk in chunks)
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A spreadsheet on a Mac may end each line in a bare CR."""
    text = chain([first := next(chunks)], chunks)
    return (chunk.replace(b"\r", b"\n") for chunk in text) if _ENDS_IN_BARE_CR.match(first) else text


def _valid(block: bytes) -> bytes:
    return block if block.isascii() else block.decode(errors="replace").encode()
