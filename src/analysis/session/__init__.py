"""A folder and a manifest in, runs with their evidence out. Nothing is judged here."""
