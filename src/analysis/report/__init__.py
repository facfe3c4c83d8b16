"""Runs the notebooks and writes the report folder."""
