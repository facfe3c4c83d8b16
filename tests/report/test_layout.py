"""What stands in view under each claim, and what is folded away."""

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from analysis.report import cells
from analysis.report.layout import as_written, claims_of
from analysis.sections.document import Part, Passage
from analysis.sections.topics import Section
from analysis.sections.words import Words

TOPICS = {(kind, topic): topic for kind in ("chapter", "table") for topic in ("first", "second")}


def part(*answered):
    passages = (Passage(topic, Words(known=True, title=topic, answer="")) for topic in answered)
    return Part(Section("both", "Both", ("first", "second")), tuple(passages))


def shows(text, *tags, **ours):
    output = new_output("display_data", {"text/html": text}, metadata={"loadbook": ours})
    return new_code_cell(outputs=[output], metadata={"tags": list(tags)})


def texts(blocks):
    return [block.html.striptags() for block in blocks]


def notebook(*second):
    first = [shows("answer", kind="chapter", name="first"), shows("picture"), shows("more", "detail")]
    first += [new_markdown_cell("Method.", metadata={"tags": ["method"]}), shows("rows", kind="table", name="first")]
    heading = [new_markdown_cell("## Second"), shows("answer", kind="chapter", name="second")]
    return new_notebook(cells=[new_markdown_cell("# Title"), *first, *heading, *second])


def test_detail_folds_under_the_claim_that_it_supports():
    first, second = claims_of(part("first", "second"), cells.blocks(notebook(shows("other picture"))), TOPICS)
    assert (texts(first.shown), texts(first.folded)) == (["picture"], ["more", "Method.", "rows"])
    assert (texts(second.shown), texts(second.folded)) == (["other picture"], ["Second"])


def test_a_topic_without_evidence_prints_nothing():
    (first,) = claims_of(part("first"), cells.blocks(notebook(new_markdown_cell("How it is done."))), TOPICS)
    assert texts(first.shown + first.folded) == ["picture", "more", "Method.", "rows"]


def test_what_the_user_wrote_or_edited_is_in_view():
    blocks = cells.blocks(notebook(new_markdown_cell("Ask Mina.")), edited={3}, users={3, 8})
    (first,) = claims_of(part("first"), blocks, TOPICS)
    assert texts(first.shown) == ["picture", "more", "Ask Mina."]


def test_a_notebook_of_the_users_keeps_its_order_and_its_tables():
    first, second = as_written(cells.blocks(notebook()))
    assert (texts(first.shown), texts(first.folded)) == (["answer", "picture", "rows"], ["more", "Method."])
    assert texts(second.shown) == ["Second", "answer"]
