"""What the parsers of raw samples share: blocks of a large file, safe tags, DuckDB and the records they give."""
