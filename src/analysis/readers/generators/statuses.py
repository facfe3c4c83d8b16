"""The totals of the tools that only count each status and each error, and which of those are failures."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.readers.documents import mapping
from analysis.readers.generators import tally
from analysis.readers.generators.pasted import url_name
from analysis.readers.generators.report import Endpoint, RequestError
from analysis.readers.generators.stats import Stats, latency_in, percentiles_in
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading

NO_REPLY = "no reply"
OF_REPLIES = "of the requests that got a reply, so a timeout is in none of them"
"""How most of these tools come by their percentiles."""

_LOST_AT_THE_ENDS = 0.05
"""Of a short run at a set rate: connections open one by one, and the last requests are cut off."""
_OUT_OF_SOCKETS = re.compile(
    r"(?i)EADDRNOTAVAIL|EADDRINUSE|E[MN]FILE|BindException|assign requested address|address already in use"
    r"|too many open files|only one usage of each socket"
)
_TIMEOUT = re.compile(r"(?i)time[d ]{0,2}out|deadline exceeded")


@dataclass(frozen=True, kw_only=True)
class Totals:
    """A run, as such a tool reports it."""

    statuses: Mapping[str, float]
    """The replies."""
    errors: Mapping[str, float] = field(default_factory=dict)
    """By cause, the requests that got no reply."""
    spoiled: Mapping[str, float] = field(default_factory=dict)
    """By cause, those of the replies that failed whatever their status."""
    unsent: Mapping[str, float] = field(default_factory=dict)
    times_ms: Stats
    """Its `mean`, `min`, `max` and percentiles."""
    duration_ms: float | None
    started_s: float | None = None
    url: str = ""
    """The only one that it was given."""
    connections: float | None = None
    rate_per_s: float | None = None
    """That its command set."""

    @property
    def replies(self) -> float:
        return sum(self.statuses.values())

    @property
    def count(self) -> float:
        return self.replies + sum(self.errors.values())

    @property
    def failures(self) -> list[RequestError]:
        bad = {status: count for status, count in self.statuses.items() if not succeeded(status)}
        return _listed({**bad, **self.errors, **self.spoiled})

    @property
    def whole(self) -> Endpoint:
        """With no reply, the times that a tool prints are zeros."""
        latency = latency_in(self.times_ms if self.replies else {})
        return Endpoint("", self.count, min(self.count, total(self.failures)), latency)

    def reading(
        self, file_format: str, endpoints: Iterable[Endpoint] = (), *, arrivals: bool | None, **more: Any
    ) -> Reading:
        """`arrivals` is None where the tool may have either looped or kept a rate. `more` is for `tally.reading`."""
        facts: dict[str, float | None] = {
            "duration_ms": self.duration_ms,
            "started_s": self.started_s,
            "arrivals": arrivals,
        }
        if self.rate_per_s and self.duration_ms:
            facts |= {"arrivals": True, "planned_rate_per_s": self.rate_per_s}
            # Only a run that fell clearly behind is held to a planned count.
            if self.count < (1 - _LOST_AT_THE_ENDS) * self.rate_per_s * self.duration_ms / 1000:
                facts["planned_duration_s"] = self.duration_ms / 1000
        return tally.reading(
            file_format,
            self.whole,
            [self.whole._replace(name=url_name(self.url))] if self.url else endpoints,
            percentiles_ms=percentiles_in(self.times_ms if self.replies else {}),
            errors=self.failures,
            unsent=_listed(self.unsent),
            users=self.connections,
            facts=facts | more.pop("facts", {}),
            **more,
        )


def succeeded(status: str) -> bool:
    """A redirect is an answer, as it is to the tools that judge for themselves."""
    return status.startswith(("1", "2", "3"))


def is_the_generators_own(cause: str) -> bool:
    """Whether a request failed for want of a port or a file descriptor on the machine that was to send it."""
    return bool(_OUT_OF_SOCKETS.search(cause))


def is_a_timeout(cause: str) -> bool:
    return bool(_TIMEOUT.search(cause))


def counts_in(value: object) -> dict[str, float]:
    """The numbers in a JSON object."""
    return {name: count for name, cell in mapping(value).items() if (count := finite(cell)) is not None}


def total(errors: Iterable[RequestError]) -> float:
    return sum(error.count for error in errors)


def _listed(counts: Mapping[str, float]) -> list[RequestError]:
    return [RequestError(None, cause, count) for cause, count in counts.items() if count]
