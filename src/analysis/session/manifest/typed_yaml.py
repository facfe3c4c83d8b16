"""YAML as text, lists and mappings, with the line of every key.

Scalars stay as typed, so that the run `no` is not False and the run `1.10` is not 1.1.
"""

from typing import Any

import yaml

from analysis.session.manifest.section import Place

MAX_DEPTH = 20
"""Far past any real manifest, and short of what exhausts the stack."""
MAX_VALUES = 200_000
"""Aliases can blow a small file up. Two thousand runs need far fewer."""


def parse_yaml(text: str) -> tuple[Any, dict[Place, int]]:
    """The document and each place's line. Raises ValueError, which never quotes a line: it may hold a secret."""
    lines: dict[Place, int] = {}
    try:
        _refuse_deep_nesting(text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a character that YAML does not allow"
        raise ValueError(
            f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML ({problem}). "
            "Indent with spaces, and put quotes around text that holds a colon or starts with * or {"
        ) from None
    return (_plain(root, (), lines) if root else None), lines


def _refuse_deep_nesting(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} levels deep, which is the limit")


def _plain(node: yaml.Node, place: Place, lines: dict[Place, int]) -> Any:
    lines.setdefault(place, node.start_mark.line + 1)
    if len(place) > MAX_DEPTH or len(lines) > MAX_VALUES:
        raise ValueError(
            f"its aliases unfold past the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels. Write them out"
        )
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, index), lines) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, place, lines)
    return None if node.tag.endswith(":null") else _joined(node.value)


def _joined(text: str) -> str:
    """JSON writes an emoji as two escapes, which PyYAML leaves as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _mapping(node: yaml.MappingNode, place: Place, lines: dict[Place, int]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key_node, value_node in node.value:
        line = key_node.start_mark.line + 1
        if not isinstance(key_node, yaml.ScalarNode):
            raise ValueError(f"line {line}: a key must be a plain name")
        if key_node.value in mapping:
            raise ValueError(f"line {line}: the key {key_node.value!r} appears twice. Keep one")
        here = (*place, key_node.value.lower())
        lines[here] = line
        mapping[_joined(key_node.value)] = _plain(value_node, here, lines)
    inherited = mapping.pop("<<", None) or []
    for parent in inherited if isinstance(inherited, list) else [inherited]:
        if not isinstance(parent, dict):
            raise ValueError(f"line {lines[(*place, '<<')]}: << must name a mapping")
        mapping = parent | mapping
    return mapping
