"""Runs in, frozen results with ranges and findings out. No files and no drawing."""

from analysis.methods.assessment import Assessment, assess

__all__ = ["Assessment", "assess"]
