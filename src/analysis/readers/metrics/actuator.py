"""One metric from Spring Boot's `/actuator/metrics/<name>`."""

from analysis.phrases import listed
from analysis.readers.documents import Document, objects
from analysis.readers.output import about
from analysis.readers.parsing.cells import finite
from analysis.readers.sample import Reading, Sample
from analysis.readers.topics import SCRAPE

_SECONDS_PER = {"seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}
_TIMER_SUFFIXES = {"COUNT": "count", "TOTAL_TIME": "sum", "MAX": "max"}


@about(SCRAPE)
def read(document: Document) -> list[Reading]:
    name, measurements = document.get("name"), objects(document.get("measurements"))
    if not isinstance(name, str) or not measurements:
        return []
    values = {str(m.get("statistic")): finite(m.get("value")) for m in measurements}
    tags = {
        str(tag.get("tag")): [str(value) for value in tag["values"]]
        for tag in objects(document.get("availableTags"))
        if isinstance(tag.get("values"), list)
    }
    labels = {key: "+".join(sorted(found)) for key, found in tags.items() if len(found) == 1 or key == "pool"}
    samples = []
    for statistic, value in values.items():
        metric = name
        if "TOTAL_TIME" in values and statistic in _TIMER_SUFFIXES:
            # A timer's parts are named as in a scrape: hikaricp.connections.usage.seconds.sum.
            metric = f"{name}.seconds.{_TIMER_SUFFIXES[statistic]}"
            unit_s = _SECONDS_PER.get(str(document.get("baseUnit") or "seconds"))
            if value is not None and statistic != "COUNT":
                value = unit_s and value * unit_s
        elif statistic == "COUNT" and len(values) == 1:
            metric = f"{name}.total"
        elif statistic != "VALUE":
            metric = f"{name}.{statistic.lower()}"
        samples.append(Sample(metric, "value", labels, None, value))
    warnings: tuple[str, ...] = ()
    if len(pools := tags.get("pool", [])) > 1 and name.startswith("hikaricp"):
        warnings = (f"These figures add up the pools {listed(pools)}. Ask for one with ?tag=pool:NAME.",)
    return [Reading("hikari-actuator-json", tuple(samples), warnings=warnings)]
