import gc

import pytest
from hypothesis import settings

from analysis.report.imports import import_jsonschema

# The two savings that the command makes in its own process.
gc.set_threshold(100_000)
import_jsonschema()

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path_factory, monkeypatch):
    """`data/derived` and `reports` are relative to the working directory: keep them out of the checkout."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
