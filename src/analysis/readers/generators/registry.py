"""The load generators. A new one is a module and a row here."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import isclose

from analysis.readers.generators.ab import AB
from analysis.readers.generators.artillery import ARTILLERY
from analysis.readers.generators.autocannon import AUTOCANNON
from analysis.readers.generators.gatling.generator import GATLING
from analysis.readers.generators.generator import Execution, Generator, Mark, metrics_of, plain_ending
from analysis.readers.generators.hey import HEY, OHA
from analysis.readers.generators.jmeter.generator import JMETER
from analysis.readers.generators.k6.generator import K6, SETUP_LIMIT
from analysis.readers.generators.k6.raw import NDJSON
from analysis.readers.generators.locust.generator import LOCUST
from analysis.readers.generators.perfscale import PERFSCALE
from analysis.readers.generators.report import LoadReport
from analysis.readers.generators.tally import TIME
from analysis.readers.generators.vegeta import VEGETA
from analysis.readers.generators.wrk import WRK, WRK2
from analysis.readers.raw.format import HEAD_BYTES, Reader
from analysis.readers.sample import Reading

GENERATORS = [K6, PERFSCALE, LOCUST, JMETER, GATLING, ARTILLERY, VEGETA, OHA, HEY, WRK, WRK2, AB, AUTOCANNON]

USUAL_SETUP_LIMIT = SETUP_LIMIT
"""What a plan with no past session allows for."""
UNNAMED_TOOL = "the load generator"


def usual_generator(readings: Iterable[Reading]) -> Generator | None:
    """The generator that wrote most of these."""
    seen = Counter(generator.name for reading in readings if (generator := generator_of(reading)))
    return next(
        (generator for name, _ in seen.most_common() for generator in GENERATORS if generator.name == name), None
    )


def blank_report(generator: Generator | None, exit_code: int | None) -> LoadReport:
    """What can be said of a run that left no result. `generator` is the one that its session used, if that is known."""
    if generator:
        return generator.report(Execution([[]], exit_code=exit_code))
    return LoadReport(tool=UNNAMED_TOOL, ending=None if exit_code is None else plain_ending(UNNAMED_TOOL, exit_code))


def no_result(generator: Generator | None) -> str:
    """Why a run has no report, and how to get one."""
    missing = f"there is no {generator.name} result" if generator else f"there is no result from {UNNAMED_TOOL}"
    return f"{missing}. {(generator and generator.save_result) or 'Save its summary with the run'}"


def generator_of(reading: Reading) -> Generator | None:
    """The generator whose result this is."""
    return next((generator for generator in GENERATORS if reading.format in generator.formats), None)


def raw_format_named(head: bytes) -> str | None:
    """From a file's first bytes, its format if it holds raw samples."""
    return next(filter(None, (generator.raw.named(head) for generator in GENERATORS if generator.raw)), None)


def raw_reader(first_block: bytes) -> tuple[str, str, Reader]:
    """The tool and the format of the raw samples that start so, and their reader. What no tool knows is k6's."""
    file_format = raw_format_named(first_block[:HEAD_BYTES]) or NDJSON
    return next(
        (tool.name, file_format, tool.raw.read) for tool in GENERATORS if tool.raw and file_format in tool.formats
    )


def tool_of(*readings: Reading) -> str:
    """The name of the generator that wrote these, for a sentence."""
    return next((generator.name for generator in map(generator_of, readings) if generator), UNNAMED_TOOL)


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


def are_several_runs(readings: Sequence[Reading], *, in_note: bool) -> bool:
    """Whether a file is a note, or a log to which its tools add each run, and each tool's outputs have one format."""
    tools = [tool for tool in map(generator_of, readings) if tool and (tool.appends or in_note)]
    formats = {reading.format for reading in readings}
    return len(tools) == len(readings) and len(formats) == len({tool.name for tool in tools})


def has_marks(reading: Reading) -> bool:
    """Whether it holds figures that tell one execution from another."""
    return bool(marks_of(reading))


def can_disagree(one: Reading, other: Reading) -> bool:
    """Whether two outputs are of different tools, or have a mark in common."""
    return generator_of(one) is not generator_of(other) or bool(marks_of(one).keys() & marks_of(other).keys())


def same_execution(one: Reading, other: Reading) -> bool:
    """Whether two outputs have marks in common, and agree on them all. One tool may wrap another."""
    return marks_agree(marks_of(one), marks_of(other))


def agree_exactly(one: Reading, other: Reading) -> bool:
    """Whether two outputs of one execution need no tolerance to be taken for such."""
    return marks_agree(marks_of(one), marks_of(other), exactly=True)


def marks_agree(ours: Mapping[str, Mark], theirs: Mapping[str, Mark], *, exactly: bool = False) -> bool:
    shared = ours.keys() & theirs.keys()
    slacks = ((name, 0 if exactly else ours[name].tolerance) for name in shared)
    return bool(shared) and all(
        isclose(ours[name].value, theirs[name].value, rel_tol=slack, abs_tol=slack) for name, slack in slacks
    )


def agree_on_the_slowest(one: Reading, other: Reading) -> bool:
    """Runs of one plan count alike, and seldom take the same time over their slowest request."""
    ours, theirs = (metrics_of(reading).get((TIME, ()), {}).get("max") for reading in (one, other))
    return ours is not None and ours == theirs


def marks_of(reading: Reading) -> Mapping[str, Mark]:
    return tool.marks(reading) if (tool := generator_of(reading)) else {}
