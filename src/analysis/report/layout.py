"""Where each thing stands in a page: under which claim, and whether in view or folded away."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.report.cells import Block
from analysis.sections.document import Part
from analysis.sections.words import Words

_DETAIL = ("prose", "table")


@dataclass
class Claim:
    """What one topic says, with the blocks that support it. One without `words` is blocks alone."""

    words: Words | None = None
    shown: list[Block] = field(default_factory=list)
    folded: list[Block] = field(default_factory=list)
    is_detail: bool = False
    """Its words are folded too, under its title."""


@dataclass(frozen=True)
class Section:
    """A notebook in a page. `name` is its anchor, `label` its name in the menu, `error` why it stopped."""

    name: str
    label: str
    heading: str
    claims: Sequence[Claim] = ()
    error: str | None = None
    notices: Sequence[str] = ()

    @property
    def blocks(self) -> list[Block]:
        return [block for claim in self.claims for block in (*claim.shown, *claim.folded)]

    @property
    def charts(self) -> list[Block]:
        return [block for block in self.blocks if block.spec]


def claims_of(part: Part, blocks: Iterable[Block], topics: Mapping[tuple[str, str], str]) -> list[Claim]:
    """The part's passages, each with its blocks. `topics` says whose a block is, by its kind and name.

    Any other block goes with the last one that was a topic's, or else with the next, under the same heading.
    """
    claims = {passage.topic: Claim(passage.words) for passage in part.passages} or {"": Claim()}
    topic = next(iter(claims))
    for stretch in _stretches(blocks, claims):
        owners = [topics.get((block.kind, block.name), "") for block in stretch]
        topic = next((owner for owner in owners if owner in claims), topic)
        for block, owner in zip(stretch, owners, strict=True):
            topic = owner if owner in claims else topic
            if block.kind != "chapter" or block.name not in claims:
                is_detail = block.is_detail or (block.kind in _DETAIL and not block.is_users)
                (claims[topic].folded if is_detail else claims[topic].shown).append(block)
            elif block.is_detail and block.name != next(iter(claims)) and (words := claims[block.name].words):
                claims[block.name].is_detail = all(finding.severity == "info" for finding in words.findings)
    return list(claims.values())


def as_written(blocks: Iterable[Block]) -> list[Claim]:
    """A notebook that is no part of the document, in its own order. Only what is tagged as detail is folded."""
    claims: list[Claim] = []
    for block in blocks:
        if block.opens or not claims:
            claims.append(Claim())
        (claims[-1].folded if block.is_detail else claims[-1].shown).append(block)
    return claims


def _stretches(blocks: Iterable[Block], answered: Collection[str]) -> Iterator[list[Block]]:
    """The blocks from each heading to the next. Where only our own prose is left, the topic had no evidence."""
    stretches: list[list[Block]] = [[]]
    for block in blocks:
        if block.opens:
            stretches.append([])
        if block.kind != "chapter" or block.name in answered or block.is_users:
            stretches[-1].append(block)
    yield stretches[0]
    yield from (stretch for stretch in stretches[1:] if any(each.kind != "prose" or each.is_users for each in stretch))
