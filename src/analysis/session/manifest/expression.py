"""Threshold expressions such as `p(95)<500`. They are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "===": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_EXPRESSION = re.compile(
    r"(?:(count|rate|value|avg|min|med|max)|p\(?(\d{1,3}(?:\.\d+)?)\)?)"
    rf"({'|'.join(_OPERATORS)})(-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"
)


class Expression(NamedTuple):
    stat: str
    operator: str
    limit: float

    def holds_for(self, value: float) -> bool:
        return _OPERATORS[self.operator](value, self.limit)


def expression_in(text: str) -> Expression | None:
    """`p(95)<100`, or perfscale's `p95<100`. None for any other text, which a script's thresholds may be."""
    match = _EXPRESSION.fullmatch("".join(text.lower().split()))
    if not match or float(match[2] or 0) > 100:
        return None
    return Expression(match[1] or f"p({float(match[2]):g})", match[3], float(match[4]))


def parse_expression(text: str) -> Expression:
    if expression := expression_in(text):
        return expression
    raise ValueError(
        f"{text!r} is not a threshold; write a statistic, an operator and a number with no unit, "
        "like p(95)<100, rate<0.01 or count>=10000"
    )


def split_metric(name: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """`http_req_duration{status:200}` as its metric and sorted tags. A tag's value may hold colons."""
    metric, _, rest = name.partition("{")
    pairs = (re.split("[:=]", pair, maxsplit=1) for pair in rest.removesuffix("}").split(",") if pair.strip())
    tags = ((pair[0].strip(), "".join(pair[1:]).strip(" \"'")) for pair in pairs)
    return metric.strip(), tuple(sorted(tags))
