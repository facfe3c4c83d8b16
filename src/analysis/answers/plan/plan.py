"""A plan for the next session, and what follows from its figures."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from analysis.answers.bottleneck.forecast import Forecast, System
from analysis.answers.bottleneck.pool_model import PoolModel
from analysis.answers.plan.precautions import Hindsight, Limits, limits_for
from analysis.formulas.little import size_needed
from analysis.measures.resources.resource import Name
from analysis.noun import Noun

_WORTH_SAYING = 0.03
"""Like runs differ by about this much."""

Fit = Literal["enough", "marginal", "probably too little", "too little"]
_FITS: tuple[Fit, ...] = get_args(Fit)


class TimedRun(NamedTuple):
    """Sorts valid warm runs last, since an invalid run's iterations were stretched by its queue."""

    valid: bool
    warm: bool
    p95_s: float
    id: str


class SetupBasis(NamedTuple):
    """A typical run's time outside its load, its VUs if known, and whether the plan scales it up."""

    spent_s: float
    vus: float | None
    scaled: bool


class DiskBasis(NamedTuple):
    orders_per_run: float
    bytes_per_order: float
    fixed_bytes: float | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A figure that the evidence and the wishes do not give is None."""

    rate_per_s: float | None
    duration_s: float | None
    pool_size: int | None
    threads: int | None = None
    users: int | None = None
    """Looping users, who take the place of a rate."""
    runs: int
    """Planned runs, warm-ups included."""
    retries: int
    utilisation: float
    hindsight: Hindsight
    model: PoolModel | None = None
    stated_per_order: float | None = None
    """The acquisitions per order behind a boundary that has no model."""
    max_orders_per_s: float | None = None
    max_orders_per_s_range: tuple[float, float] | None = None
    boundary_hold_ms: float | None = None
    pool_size_needed: int | None = None
    pool_is_moot: bool = False
    """Something else stretched its holds, or keeps the system below the rate, so that no size is advised."""
    system: System | None = field(default=None, repr=False)
    forecast: Forecast | None = None
    iteration_p95_s: float | None = None
    timed_run: TimedRun | None = None
    """Where the iteration time is from, unless it was given."""
    vus: int | None = None
    most_vus: int | None = None
    """Those of the past session, where the system cannot carry the rate and more would only queue."""
    setup_s: float | None = None
    setup_basis: SetupBasis | None = None
    disk_basis: DiskBasis | None = None
    volume_bytes: float | None = None
    disk_needed_bytes: float | None = None
    disk_needed_bytes_range: tuple[float, float] | None = None
    runs_that_fit: float | None = None
    """Counted from before the past session's first run."""
    fills_in_run_number: int | None = None
    """If the past session went on, counting from its last reading."""
    session_s: float | None = None
    cost: float | None = None
    pause_s: float | None = None

    @property
    def known(self) -> bool:
        return bool(self.forecast or self.model or self.boundary_hold_ms or self.vus or self.disk_needed_bytes)

    @property
    def unit(self) -> Noun:
        return self.hindsight.unit

    @property
    def predicted_per_s(self) -> float | None:
        return self.forecast.per_s if self.forecast else None

    @property
    def predicted_per_s_range(self) -> tuple[float, float] | None:
        return (self.forecast.low_per_s, self.forecast.high_per_s) if self.forecast else None

    @property
    def predicted_mean_ms(self) -> float | None:
        return self.forecast.mean_ms if self.forecast else None

    @property
    def limited_by(self) -> Name | None:
        return self.forecast.limited_by if self.forecast else None

    def capacity_with(self, pool_size: int, threads: int | None, users: int | None) -> Forecast | None:
        """What those sizes would carry, whatever the rate. From figures alone, only the pool is known."""
        if self.system:
            return self.system.forecast(pool_size, threads, users=users)
        if self.model:
            return Forecast(
                self.model.max_orders_per_s(pool_size), *self.model.max_orders_per_s_range(pool_size), "pool"
            )
        return None

    @property
    def falls_short(self) -> bool:
        """Whether even the top of the forecast is below the rate, or a limit that no size moves is well below it."""
        if not (self.forecast and self.rate_per_s):
            return False
        return self.forecast.high_per_s < self.rate_per_s or self.out_of_reach

    @property
    def out_of_reach(self) -> bool:
        """Whether something other than the pool and the threads keeps the system below the rate."""
        system, rate = self.system, self.rate_per_s
        return bool(system and rate and system.found.saturated and system.most_per_s < (1 - _WORTH_SAYING) * rate)

    @property
    def threads_needed(self) -> int | None:
        """Where the planned threads cannot carry the rate, and more could."""
        system, rate = self.system, self.rate_per_s
        if not (system and rate and self.threads) or self.pool_is_moot:
            return None
        busy = rate * (system.hold_s + system.other_s)
        return size_needed(busy, self.utilisation) if busy > self.threads else None

    @property
    def enlarges(self) -> bool:
        """Whether the pool or the threads are to be more than were measured."""
        measured = (self.system.pool_size, self.system.threads) if self.system else (None, None)
        return any(new and old and new > old for new, old in zip((self.pool_size, self.threads), measured, strict=True))

    @property
    def runs_with_retries(self) -> int:
        return self.runs + self.retries

    @property
    def pool_fit(self) -> Fit | None:
        """By how many of the fastest, the typical and the slowest run would fall short of the rate."""
        if not (self.rate_per_s and self.max_orders_per_s is not None and self.max_orders_per_s_range):
            return None
        return _FITS[sum(most < self.rate_per_s for most in (*self.max_orders_per_s_range, self.max_orders_per_s))]

    @property
    def slowest_utilisation(self) -> float | None:
        """Of the pool needed, in a run as slow as the slowest seen, where that is well over the target. At most 1."""
        if not (self.rate_per_s and self.model and self.model.repeated and self.pool_size_needed):
            return None
        busy = self.rate_per_s / self.model.max_orders_per_s_range(self.pool_size_needed)[0]
        return min(1, busy) if busy > self.utilisation + _WORTH_SAYING else None

    @property
    def recorded_boundary_ms(self) -> float | None:
        """The boundary as the pool's own timer would report it."""
        return self.boundary_hold_ms and max(0, self.boundary_hold_ms - self.hindsight.pool_kind.hold_bias_ms)

    @property
    def volume_suffices(self) -> bool | None:
        return None if self.runs_that_fit is None else self.runs_that_fit >= self.runs_with_retries

    @property
    def limits(self) -> Limits:
        return limits_for(self.duration_s, self.setup_s, self.vus, self.hindsight.setup_limit)

    @property
    def setup_times_out(self) -> bool | None:
        """Whether setup would outlast the generator's default limit, if it has one."""
        limit = self.hindsight.setup_limit
        return self.setup_s > limit.default_s if limit and self.setup_s is not None else None
