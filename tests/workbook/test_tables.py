from pathlib import Path

import pandas as pd
import pytest
from support import LAB_ORDERS, ONE_SPREADSHEET

from analysis import open_session

PREFIXES = {"load": "", "pool": "", "disk": "", "requests": "requests_", "database": "database_", "drain": "drain_"}


@pytest.mark.parametrize("folder", [LAB_ORDERS, ONE_SPREADSHEET])
def test_the_tables_give_the_figures_and_the_gaps_of_the_result(folder):
    book = open_session(folder)
    runs = book.runs.set_index("run").rename(columns={"pool_size": "size"})
    for run in book.result["runs"]:
        for section, prefix in PREFIXES.items():
            for key, value in run[section].items():
                if isinstance(value, int | float):
                    assert runs.loc[run["id"], prefix + key] == value
    holds = book.figures.query("measure == 'hold_ms' and value.isna()")[["run", "state", "reason"]]
    assert holds.values.tolist() == book.missing.query("field == 'pool.hold_ms'")[holds.columns].values.tolist()


def test_figures_are_tidy_and_stored():
    book = open_session(LAB_ORDERS)
    figures = book.figures
    assert not figures.duplicated(["run", "step", "subject", "measure"]).any()
    assert (figures["value"].notna() == (figures["state"] == "known")).all()
    assert (figures["reason"].isna() == (figures["state"] == "known")).all()
    stored = pd.read_parquet(Path("data/derived/lab-orders/figures.parquet"))
    assert stored["value"].equals(figures["value"])
    assert book.runs.groupby("configuration")["pool_size"].first().sort_values().tolist() == [5, 10, 20]
