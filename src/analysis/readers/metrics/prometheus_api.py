"""Replies of Prometheus' query API, and Grafana panels dumped as their queries with such replies."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from analysis.readers.documents import Document, mapping, objects
from analysis.readers.output import about, sample
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import SCRAPE
from analysis.units import parse_seconds

_GRAFANA_SCRAPE_S = 15
_WINDOW = re.compile(r"\[\s*((?:\d+[a-z]+)+|\$\{?__rate_interval\}?)\s*(?::[^\]]*)?\]")


@about(SCRAPE)
def read_reply(document: Document) -> list[Reading]:
    data = mapping(document.get("data")) or document
    query = _text(document.get("query"))
    if document.get("status") == "error" and "errorType" in document:
        cause = _text(document.get("error"))[:200] or "no reason given"
        return [Reading("prometheus-api", problem=f"holds an error from Prometheus: {cause}")]
    if "resultType" not in data:
        return []
    notes = document.get("warnings")
    warnings = [f"Prometheus warned: {_text(note)[:300]}" for note in notes] if isinstance(notes, list) else []
    result = data.get("result")
    series: list[Document] = [{"value": result}] if data["resultType"] == "scalar" else objects(result)
    return [_reading("prometheus-api", [(query, "", series)], "", warnings)]


def read_panel(document: Document) -> list[Reading]:
    targets = [
        (_text(target["expr"]), _text(target.get("legendFormat")), _series_of(target["result"]))
        for panel in [document, *objects(document.get("panels"))]
        for target in objects(panel.get("targets"))
        if "expr" in target and "result" in target
    ]
    return [_reading("grafana-panel", targets, _text(document.get("rate_interval")), [])] if targets else []


def _reading(
    name: str, targets: list[tuple[str, str, list[Document]]], rate_interval: str, warnings: list[str]
) -> Reading:
    samples: list[Sample] = []
    for query, legend, series in targets:
        if not series:
            warnings.append(
                f"A query returned no series{f': {query}' if query else ''}. "
                "That is no data, not zero: check the metric's name, its labels and the time range."
            )
        try:
            samples += [
                point for result in series for part in classic(result) for point in _points(part, query or legend)
            ]
        except ValueError:
            return Reading(name, problem="is damaged: a point is not a time and a value; export it again")
        if window_s := _window_s(query, rate_interval or _grafanas_window(series)):
            basis = {"assumed": "scrape"} if "__rate_interval" in query and not rate_interval else {}
            samples.append(sample("query.rate_window_s", window_s, None, query=query, **basis))
    return Reading(name, tuple(samples), warnings=tuple(warnings))


def _series_of(result: object) -> list[Document]:
    """A dump may keep the whole reply, or only its list of series."""
    return objects(result) or objects(mapping(mapping(result).get("data", result)).get("result"))


def classic(series: Document) -> list[Document]:
    """The series as plain ones: a native histogram gives its `_count` and `_sum`. Raises ValueError."""
    points = [series["histogram"]] if "histogram" in series else series.get("histograms")
    if not points:
        return [series]
    if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
        raise ValueError("not a histogram's points")
    labels = mapping(series.get("metric"))
    if "__name__" not in labels:  # a function's result, such as a rate, whose parts are no counters
        return []
    parts: list[Document] = [
        {
            "metric": {**labels, "__name__": f"{labels['__name__']}_{part}"},
            "values": [[time, mapping(histogram).get(part)] for time, histogram in points],
        }
        for part in ("count", "sum")
    ]
    return [series, *parts]


def _points(series: Document, unnamed: str) -> Iterator[Sample]:
    labels = {key: str(value) for key, value in mapping(series.get("metric")).items()}
    metric = labels.pop("__name__", unnamed)
    points = [series["value"]] if "value" in series else series.get("values", [])
    for point in points if isinstance(points, list) else [None]:
        if not isinstance(point, list) or len(point) != 2 or (time := finite(point[0])) is None:
            raise ValueError(point)
        yield Sample(metric, "value", labels, time, finite(point[1]))


def _grafanas_window(series: list[Document]) -> str:
    """max(interval + scrape, 4 × scrape), with the points' step for the interval and Grafana's default scrape."""
    points = series[0].get("values") if series else None
    times_s = [finite(point[0]) or 0 for point in points] if isinstance(points, list) else []
    step_s = min((later - earlier for earlier, later in pairwise(times_s)), default=0)
    return f"{max(step_s + _GRAFANA_SCRAPE_S, 4 * _GRAFANA_SCRAPE_S):f}"


def _window_s(query: str, rate_interval: str) -> float | None:
    windows = []
    for window in _WINDOW.findall(query):
        with suppress(ValueError):
            windows.append(parse_seconds(rate_interval if window.startswith("$") else window))
    return max(windows, default=None)


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""
