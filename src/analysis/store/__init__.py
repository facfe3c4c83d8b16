"""Derived data on disk: Parquet with provenance, written atomically."""
