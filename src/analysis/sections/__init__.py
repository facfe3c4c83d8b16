"""Reasoning across runs, a folder per question: its figures, then its words, then its exhibits."""
