"""One file in, samples out. Readers know nothing about runs."""

from analysis.readers.files import read_file, read_table

__all__ = ["read_file", "read_table"]
