"""A program's console as it printed it, out of the log that a CI job, compose or kubectl made of it."""

import re
from collections import defaultdict

_DATE_AND_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:?\d\d)"
_PREFIX = re.compile(
    rf"""(?:
        (?:[^\t]{{1,200}}\t[^\t]{{1,200}}\t)?{_DATE_AND_TIME}   # GitHub, with its job and step, and --timestamps
            (?:\ [0-9a-f]{{2}}[OE](?:\+|\ |$)                   # GitLab's stream
              |\ std(?:out|err)\ [FP](?:\ |$)                   # a Kubernetes node's own log
              |\ |$)
        |(?:\d{{4}}-\d\d-\d\d\ )?\d\d:\d\d:\d\d(?:\.\d+)?(?:\ +|$)  # Jenkins
        |(?P<service>[\w.-]+)\ +\|(?:\ |$)                      # docker compose
        |\[(?P<pod>pod/[^\]]+)\](?:\ |$)                        # kubectl logs --prefix
        |\[[^\]{{"]{{1,200}}\](?:\ |$)                          # a time, a branch of a pipeline or Maven's level
    ){{1,6}}""",
    re.VERBOSE,
)


def without_prefixes(text: str) -> str:
    """The lines less what was put before each. Those of one container come together, as a log interleaves them."""
    by_container: dict[str | None, list[str]] = defaultdict(list)
    for line in text.removesuffix("\n").split("\n"):
        if prefix := _PREFIX.match(line):
            by_container[prefix["service"] or prefix["pod"]].append(line[prefix.end() :])
        else:
            by_container[None].append(line)
    ending = "\n" if text.endswith("\n") else ""
    return "\n".join(line for lines in by_container.values() for line in lines) + ending
