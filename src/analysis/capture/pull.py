"""Saving a session's series from Prometheus: what to ask for, over which times, and into which files."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from analysis import phrases
from analysis.capture.prometheus import Matrix, Span, UnreachableError, fetch
from analysis.capture.service import exported_names
from analysis.capture.steps import StepError, failed
from analysis.capture.web import Endpoint
from analysis.errors import InputError
from analysis.progress import Advance
from analysis.readers.databases.engines import ENGINES
from analysis.readers.sample import Labels
from analysis.readers.vocabulary import VOCABULARY, exported_as
from analysis.store.atomic import locked, replacing

FOLDER = "prometheus"
LEAD_S = 180
"""Enough before a run for an opening sample, at any usual scrape interval."""

# A file holds the metrics whose names start with one word, and is named after it unless it is listed here.
_FILES = {"disk": "volume", "queue": "lag", "process": "restarts"}
_EXPORTED = {name for names in VOCABULARY.values() for name in names}
_MATCHER = re.compile(r"""\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^'"]*'|[^\s,"'{}\\]+)\s*(?:,|$)""")


@dataclass
class Family:
    """The series of one file, and what became of the queries for them."""

    name: str
    matrix: Matrix = field(default_factory=Matrix)
    answered: list[str] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    selectors: set[str] = field(default_factory=set)
    """Those that matched a series."""
    kept: int = 0
    """Series that only an earlier pull found."""


def matchers(typed: str) -> str:
    """`job=shop` or `{job="shop"}` as the inside of a PromQL selector."""
    text = typed.strip().removeprefix("{").removesuffix("}")
    if not text.strip() or _MATCHER.sub("", text).strip():
        raise InputError(f"""{typed!r} is not a label selector. Write it like --select 'namespace="shop"'.""")
    quoted = (
        (name, test, value if value[0] in "\"'" else f'"{value}"') for name, test, value in _MATCHER.findall(text)
    )
    return ",".join(map("".join, quoted))


def spans_around(runs: Iterable[Span], drain_s: float) -> list[Span]:
    """From just before each run until its queues should have drained, joined where they touch."""
    spans: list[Span] = []
    for started_s, ended_s in sorted(runs):
        start_s, end_s = started_s - LEAD_S, max(ended_s, min(ended_s + max(drain_s, LEAD_S), time.time()))
        if spans and start_s <= spans[-1][1]:
            start_s, earlier_end_s = spans.pop()
            end_s = max(end_s, earlier_end_s)
        spans.append((start_s, end_s))
    return spans


def pull(
    server: Endpoint,
    folder: Path,
    spans: Sequence[Span],
    selectors: Sequence[str],
    backlogs: Sequence[str],
    advance: Advance,
) -> list[Family]:
    """Fetch and save each family in turn, so that a server that goes away costs only the rest."""
    families: list[Family] = []
    metrics, takes_a_regex = wanted(backlogs), True
    for done, name in enumerate(metrics):
        advance(done / len(metrics), f"Asking for {name} series")
        family = Family(name)
        try:
            lacking = [names for names in metrics[name] if not _ask_for(family, names, server, spans, selectors)]
        except UnreachableError as error:
            saved = [f"{family.name}.json" for family in families if family.matrix.series]
            so_far = f"{phrases.listed(saved)} can be kept; run it again for the rest" if saved else "Nothing was saved"
            raise InputError(
                f"Cannot query Prometheus at {server.shown}: {failed(str(error)).failure}. {so_far}."
            ) from None
        for names in lacking:
            dotted = replace(family, failures=[])  # its series are the family's, but a refused regex is no failure
            try:
                found = takes_a_regex and _ask_for(dotted, [_dotted(names)], server, spans, selectors)
            except UnreachableError:
                found = takes_a_regex = False
            takes_a_regex &= not dotted.failures
            if not (found and takes_a_regex):
                family.empty.append(names[0].partition("{")[0])
        if name == "restarts":
            _keep_our_targets(family, families)
        if family.matrix.series:
            _save(family, folder / f"{name}.json")
        families.append(family)
    return [*families, _pull_the_rest(server, folder, spans, selectors, families)]


def _pull_the_rest(
    server: Endpoint, folder: Path, spans: Sequence[Span], selectors: Sequence[str], families: Sequence[Family]
) -> Family:
    """The service's own metrics: all of each job that has a pool or serves requests, or that a selector names."""
    rest = Family("service")
    ours = (dict(labels) for family in families if family.name in ("pool", "server") for labels in family.matrix.series)
    jobs = sorted({f"job={json.dumps(labels['job'])}" for labels in ours if "job" in labels})
    named = [selector for selector in selectors if re.search(r"\b(?:job|instance|app|service|pod)=", selector)]
    try:
        if jobs:
            _ask_for(rest, [f"{{{job}}}" for job in jobs], server, spans, selectors)
        elif named:
            _ask_for(rest, [""], server, spans, named)
    except UnreachableError as error:
        rest.failures.append(f"the service's other metrics: {failed(str(error)).failure}")
    # Some servers refuse a selector with no metric's name. All that the answers need is saved by then.
    rest.matrix.warnings |= dict.fromkeys(rest.failures)
    rest.failures.clear()
    saved = {
        label for family in families for labels in family.matrix.series for label in labels if label[0] == "__name__"
    }
    rest.matrix.series = {labels: values for labels, values in rest.matrix.series.items() if saved.isdisjoint(labels)}
    if rest.matrix.series:
        _save(rest, folder / "service.json")
    return rest


def wanted(backlogs: Sequence[str] = ()) -> dict[str, list[list[str]]]:
    """By family, each metric that we can read, under every name that a server may have for it."""
    families: dict[str, list[list[str]]] = {"pool": []}
    for ours in VOCABULARY:
        if names := exported_names(ours):
            word = ours.partition(".")[0]
            native_histograms = [name.removesuffix("_count") for name in names if f"{name[:-6]}_sum" in _EXPORTED]
            families.setdefault(_FILES.get(word, word), []).append([*names, *native_histograms])
    for engine in ENGINES:
        settings = [exported_as(engine.variable_prefix + name) for name in engine.write_log.settings]
        own = families.setdefault(engine.key, [])
        own += [[name] for name in engine.exported]
        own += [settings] if settings and settings[0].isidentifier() else []
    families["lag"] += [[name] for name in backlogs]
    families["restarts"] = families.pop("restarts")  # last, since the others say which targets are ours
    return families


def _ask_for(
    family: Family, spellings: Sequence[str], server: Endpoint, spans: Sequence[Span], selectors: Sequence[str]
) -> bool:
    """Whether any spelling had series or failed. Each is a query, since some servers refuse a regex on the name."""
    before = len(family.answered), len(family.failures)
    for metric, selector in product(spellings, selectors or [""]):
        query = _narrowed(metric, selector)
        try:
            if fetch(server, query, spans, family.matrix):
                family.answered.append(query)
                family.selectors.add(selector)
        except UnreachableError:
            raise
        except StepError as error:
            family.failures.append(f"{query}: {failed(str(error)).failure}")
    return before != (len(family.answered), len(family.failures))


def _dotted(spellings: Sequence[str]) -> str:
    """A selector for these names with dots for any of their underscores, as Prometheus 3 may keep them."""
    names = "|".join(name.partition("{")[0].replace("_", "[._]") for name in spellings)
    return f'{{__name__=~"{names}",__name__=~".+[.].+"}}'


def _narrowed(metric: str, selector: str) -> str:
    name, _, own = metric.removesuffix("}").partition("{")
    inside = ",".join(filter(None, [own, selector]))
    return f"{name}{{{inside}}}" if inside else name


def _keep_our_targets(restarts: Family, others: Sequence[Family]) -> None:
    """Every target has `up` and a start time. Only the service's and the database's say anything about a run."""

    def target(labels: Labels) -> Labels:
        return tuple(label for label in labels if label[0] in ("job", "instance"))

    watched = ("pool", "server", *(engine.key for engine in ENGINES))
    ours = {target(labels) for family in others if family.name in watched for labels in family.matrix.series}
    of_pods = {("__name__", name) for name in exported_names("process.restarts")}
    restarts.matrix.series = {
        labels: values
        for labels, values in restarts.matrix.series.items()
        if target(labels) in ours or not of_pods.isdisjoint(labels)
    }


def _save(family: Family, path: Path) -> None:
    """Add to what an earlier pull saved: Prometheus may have forgotten that since."""
    with locked(path.parent):
        queries = family.answered
        if path.exists():
            fresh = len(family.matrix.series)
            try:
                earlier = json.loads(path.read_bytes())
                queries = [*earlier["query"].split(" or "), *queries]
                family.matrix.add(earlier)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{path} is not as an earlier pull left it. Move it away and pull again.") from None
            family.kept = len(family.matrix.series) - fresh
        with replacing(path) as partial:
            reply = family.matrix.reply(" or ".join(dict.fromkeys(queries)))
            partial.write_text(json.dumps(reply, separators=(",", ":")) + "\n", encoding="utf-8")


def warnings_of(families: Sequence[Family], runs: dict[str, Span], selectors: Sequence[str]) -> Iterator[str]:
    """What the user should know before the cluster goes."""
    databases = [family for family in families if any(family.name == engine.key for engine in ENGINES)]
    others = [family for family in databases if not family.matrix.series and any(db.matrix.series for db in databases)]
    for family in families:
        yield from (f"Query failed: {failure}." for failure in family.failures)
        yield from (f"Prometheus warns about the {family.name} series: {text}" for text in family.matrix.warnings)
        if family.empty and family not in others:
            yield f"No {family.name} series for {', '.join(family.empty)}."
        if family.kept:
            yield f"{family.name}.json keeps {family.kept} series from an earlier pull."
        times_s = {time_s for values in family.matrix.series.values() for time_s in values}
        bare = [run for run, (start_s, end_s) in runs.items() if not any(start_s <= t <= end_s for t in times_s)]
        if times_s and bare:
            yield f"The {family.name} series have no sample inside {phrases.listed(bare)}."
    for selector in selectors:
        if not any(selector in family.selectors for family in families):
            yield f"No series at all matches --select '{selector}'."
    namespaces = {dict(labels).get("namespace") for family in families for labels in family.matrix.series}
    if len(named := sorted(filter(None, namespaces))) > 1:
        yield (
            f"The series come from the namespaces {phrases.listed(named)}. "
            f"""If some are not under test, delete {FOLDER}/ and pull with --select 'namespace="NAME"'."""
        )
