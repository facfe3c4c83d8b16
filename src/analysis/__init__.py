"""Loadbook: a workbook for the day after a load test."""
