"""The load generators. A new one is a module and a row here."""

import re
from collections.abc import Mapping, Sequence
from math import isclose

from analysis.readers.generators.gatling.generator import GATLING
from analysis.readers.generators.generator import Execution, Generator, Mark
from analysis.readers.generators.jmeter.generator import JMETER
from analysis.readers.generators.k6.generator import K6, SETUP_LIMIT
from analysis.readers.generators.locust.generator import LOCUST
from analysis.readers.generators.perfscale import PERFSCALE
from analysis.readers.generators.report import LoadReport
from analysis.readers.raw.format import Layout, Stream
from analysis.readers.sample import Reading

GENERATORS = [K6, PERFSCALE, LOCUST, JMETER, GATLING]

USUAL_SETUP_LIMIT = SETUP_LIMIT
"""What a plan with no past session allows for."""
NO_RESULT = "there is no k6 result. Run k6 with --summary-export"


def blank_report(exit_code: int | None) -> LoadReport:
    """What can be said of a run that left no result. Its tool is taken to be k6, which `record` runs."""
    return K6.report(Execution([[]], exit_code=exit_code))


def generator_of(reading: Reading) -> Generator | None:
    """The generator whose result this is."""
    return next((generator for generator in GENERATORS if reading.format in generator.formats), None)


def raw_format_named(head: bytes) -> str | None:
    """From a file's first bytes, its format if it holds raw samples."""
    return next(filter(None, (generator.raw.named(head) for generator in GENERATORS if generator.raw)), None)


def raw_layout(first_block: bytes) -> tuple[Generator, Layout | Stream]:
    """Who wrote the raw samples that start so, and how to read them. k6 takes any, so it is asked last."""
    for generator in reversed(GENERATORS):
        if generator.raw and (layout := generator.raw.layout(first_block)):
            return generator, layout
    raise ValueError("holds no samples")


def tool_of(*readings: Reading) -> str:
    """The name of the generator that wrote these, for a sentence."""
    return next(filter(None, map(generator_of, readings)), K6).name


def rank(reading: Reading) -> int:
    """A result's place among a run's outputs, the most exact first."""
    return [name for generator in GENERATORS for name in generator.formats].index(reading.format)


def noise_words() -> tuple[str, ...]:
    """The words in a file's name that name a tool and not a run."""
    return tuple(word for generator in GENERATORS for word in generator.noise_words)


def users_part(path: str, reading: Reading) -> str:
    """A result's path without what its tool put there: `r1_stats.csv` is `r1_locust.csv`, as its history is."""
    tool = generator_of(reading)
    return re.sub(tool.own_names, tool.noise_words[0], path, flags=re.IGNORECASE) if tool and tool.own_names else path


def are_several_runs(readings: Sequence[Reading]) -> bool:
    """Whether a file's outputs are all of one format of a tool that adds each run to the same log."""
    tool = generator_of(readings[0])
    return bool(tool and tool.appends) and len({reading.format for reading in readings}) == 1


def has_marks(reading: Reading) -> bool:
    """Whether it holds figures that tell one execution from another."""
    return bool(_marks(reading))


def can_disagree(one: Reading, other: Reading) -> bool:
    """Whether two outputs are of different tools, or have a mark in common."""
    return generator_of(one) is not generator_of(other) or bool(_marks(one).keys() & _marks(other).keys())


def same_execution(one: Reading, other: Reading) -> bool:
    """Whether two outputs have marks in common, and agree on them all. One tool may wrap another."""
    ours, theirs = _marks(one), _marks(other)
    pairs = [(ours[name], theirs[name].value) for name in ours.keys() & theirs.keys()]
    return bool(pairs) and all(isclose(left, right, rel_tol=slack, abs_tol=slack) for (left, slack), right in pairs)


def agree_exactly(one: Reading, other: Reading) -> bool:
    """Whether two outputs of one execution need no tolerance to be taken for such."""
    ours, theirs = _marks(one), _marks(other)
    return same_execution(one, other) and all(ours[name].value == theirs[name].value for name in ours.keys() & theirs)


def _marks(reading: Reading) -> Mapping[str, Mark]:
    return tool.marks(reading) if (tool := generator_of(reading)) else {}
