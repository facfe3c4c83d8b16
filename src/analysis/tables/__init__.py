"""The tidy tables: what a notebook gets, and what `data/derived` holds.

Each is defined by the type of its row. `frames.frame_of` turns rows into a pandas frame of those columns and types.
"""
