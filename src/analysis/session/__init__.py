"""A folder and a manifest in, runs with their evidence out. Nothing is judged here."""

from analysis.session.build import read_session

__all__ = ["read_session"]
