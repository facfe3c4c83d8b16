"""Saves evidence from a live system as plain files. Nothing is analysed here."""
