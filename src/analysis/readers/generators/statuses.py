"""Which requests failed, for the tools that only count each status and each error."""

import re
from collections.abc import Mapping

from analysis.readers.documents import mapping
from analysis.readers.generators.report import RequestError
from analysis.readers.parsing.cells import finite

NO_REPLY = "no reply"

_OUT_OF_SOCKETS = re.compile(
    r"(?i)EADDRNOTAVAIL|EADDRINUSE|E[MN]FILE|BindException|assign requested address|address already in use"
    r"|too many open files|only one usage of each socket"
)


def succeeded(status: str) -> bool:
    """A redirect is an answer, as it is to the tools that judge for themselves."""
    return status.startswith(("1", "2", "3"))


def is_the_generators_own(cause: str) -> bool:
    """Whether a request failed for want of a port or a file descriptor on the machine that was to send it."""
    return bool(_OUT_OF_SOCKETS.search(cause))


def counts_in(value: object) -> dict[str, float]:
    """The numbers in a JSON object."""
    return {name: count for name, cell in mapping(value).items() if (count := finite(cell)) is not None}


def failures(
    statuses: Mapping[str, float], errors: Mapping[str, float] | None = None, endpoint: str | None = None
) -> list[RequestError]:
    """The replies with a bad status, and the `errors` of requests that got no reply."""
    bad = {status: count for status, count in statuses.items() if not succeeded(status)}
    return [RequestError(endpoint, cause, count) for cause, count in (*bad.items(), *(errors or {}).items()) if count]


def total(errors: list[RequestError]) -> float:
    return sum(error.count for error in errors)
