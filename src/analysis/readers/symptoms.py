"""The series that restate a slowdown: they follow from it whatever its cause."""

import re

_SERVED = (
    r"^(?!.*(?:client|outbound|outgoing|upstream|downstream|query|db_))(?:.*_)?(?:https?|server|requests?|response)_"
)
_SYMPTOM = re.compile(
    # The service's own account of its requests.
    rf"{_SERVED}(?:.*_)?(?:duration|latency|seconds|ms|time|active|count|total|errors|size)(?:_|$)"
    r"|^latency|in_?flight|in_?progress"
    # By Little's law, whatever a request holds or queues for piles up when requests take longer.
    r"|goroutines|open_fds|files_open|sockets|sockstat|_curr_?estab|active_(?:handles|requests|resources)"
    r"|(?:^|_)threads(?:_(?:busy|live|states|current|daemon|peak)|$)|stack_(?:inuse|sys)"
    r"|(?:pool|conn(?:ection)?s?|sql)_(?:.*_)?(?:active|idle|in_use|open|pending|wait(?:ing)?|acquire|hold|checked_?out)"
    r"|pool_total|cswch"
)


def restates_the_symptom(metric: str) -> bool:
    """True of the server's own latency and its requests in flight. False of a limit, and of the calls that it makes."""
    name = re.sub(r"\W+", "_", metric.lower())
    return bool(_SYMPTOM.search(name)) and not re.search(r"(?:^|_)max_(?:open|conn)|limit", name)
