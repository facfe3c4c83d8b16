"""Throughput and waiting in closed queues, from mean times alone."""

from collections.abc import Sequence
from math import exp, inf, log, sqrt
from typing import NamedTuple

_SETTLED = 0.9999
"""Of the bound. From here on, more requests inside add nothing."""
_CROWD, _MULTITUDE = 300, 5000
"""Among more requests, or more users, than these, chance averages out and the bound is as good."""


def throughput_per_s(population: int, away_s: float, rates_per_s: Sequence[float]) -> float:
    """What a station completes when `population` customers each stay away `away_s`, then come back to it.

    With k of them there it completes `rates_per_s[k - 1]`, and the last rate from then on. This is the finite-source
    queue, which mean value analysis solves too (Lazowska et al. 1984, ch. 8 and 20), for times that vary at random.
    Two customers, 1 s away and one server of 1 s: none, one or both are there as 1 : 2 : 2, so it is busy 80%.
    """
    rates = [rates_per_s[min(there, len(rates_per_s) - 1)] for there in range(population)]
    if away_s <= 0:
        return rates[-1]
    odds = [0.0]  # logarithms, since the products overflow
    for there, rate in enumerate(rates):
        odds.append(odds[-1] + log((population - there) / away_s / rate))
    highest = max(odds)
    weights = [exp(log_odds - highest) for log_odds in odds]
    return sum(weight * rate for weight, rate in zip(weights[1:], rates, strict=True)) / sum(weights)


class Service(NamedTuple):
    """A request holds a connection for `hold_s`, and a thread for that and `other_s`. A size may be infinite."""

    threads: float
    connections: float
    hold_s: float
    other_s: float
    most_per_s: float = inf
    """Any other limit."""

    def bound_per_s(self, inside: float) -> float:
        """The most that it completes with so many requests sent, which times that never vary would reach."""
        pool_per_s = self.connections / self.hold_s if self.hold_s else inf
        return min(min(inside, self.threads) / (self.hold_s + self.other_s), pool_per_s, self.most_per_s)

    def rate_per_s(self, inside: float) -> float:
        """The same for times that vary at random, so that some requests queue while a connection is not always busy."""
        inside = min(inside, self.threads)
        if not (self.hold_s and self.connections < inside <= _CROWD):
            return self.bound_per_s(inside)
        pool = [busy / self.hold_s for busy in range(1, int(self.connections) + 1)]
        return min(self.most_per_s, throughput_per_s(int(inside), self.other_s, pool))

    def looping_per_s(self, users: int, think_s: float) -> tuple[float, float]:
        """What looping users get from it, with times that vary at random and with times that never do."""
        bound = min(users / (think_s + self.hold_s + self.other_s), self.bound_per_s(users))
        if users > _MULTITUDE:
            return bound, bound
        rates = [self.rate_per_s(1)]
        while len(rates) < users and rates[-1] < _SETTLED * self.bound_per_s(users):
            rates.append(self.rate_per_s(len(rates) + 1) if len(rates) < self.threads else rates[-1])
        return min(bound, throughput_per_s(users, think_s, rates)), bound


def utilisation_from_queue(waiting: float) -> float:
    """How busy one server with even service times must be to keep `waiting` requests queued on average.

    Pollaczek and Khinchine give waiting = U² ÷ 2(1 − U), so a mean queue of 0.25 means 50% busy.
    """
    return sqrt(waiting**2 + 2 * waiting) - waiting
