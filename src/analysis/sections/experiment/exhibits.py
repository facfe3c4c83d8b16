"""An experiment's charts and tables."""

from analysis.answers.experiment.figures import Experiment, Variant
from analysis.drawing.table import Column, Table
from analysis.sections.labels import label
from analysis.sections.words import Exhibits, Names, Words

NAMES = Names(charts=(), tables=("experiment",))


def present(experiment: Experiment, words: Words) -> Exhibits:
    """Which variant is best, and how much does each hold?"""
    columns: list[Column[Variant]] = [
        Column("configuration", "Variant", lambda variant: label(variant.configuration)),
        Column("held", "Holds", lambda variant: variant.capacity.held),
        Column("broke", "Breaks at", lambda variant: variant.capacity.broke),
    ]
    return Exhibits([], [Table.of("experiment", "The variants, best first", experiment.variants, columns)])
