"""Runs in, frozen results with ranges and findings out. No files and no drawing."""
