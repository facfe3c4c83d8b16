import pytest

from analysis.readers import read_file


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and give its path."""

    def save(content, name="saved.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """What becomes of a file with this content."""
    return lambda content, name="saved.txt", zone=None: read_file(saved(content, name), zone)
