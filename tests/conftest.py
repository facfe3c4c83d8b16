import gc

import pytest
from hypothesis import settings
from support import ROOT, SHARED

from analysis.report.imports import import_jsonschema
from analysis.store.raw import open_raw

# The two savings that the command makes in its own process.
gc.set_threshold(100_000)
import_jsonschema()

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path_factory, monkeypatch):
    """`data/derived` and `reports` are relative to the working directory: keep them out of the checkout."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(scope="session", autouse=True)
def recordings_converted_once(tmp_path_factory):
    """Each test has an empty `data/derived`, and would convert the raw samples of the same recordings again."""
    kept = tmp_path_factory.mktemp("conversions")

    def opened(path, file_format, derived):
        is_recording = any(path.is_relative_to(home) for home in (ROOT, SHARED))
        return open_raw(path, file_format, kept if is_recording else derived)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("analysis.session.folder.open_raw", opened)
        yield
