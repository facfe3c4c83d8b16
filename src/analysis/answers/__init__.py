"""What the measurements decide, as values. The sentences for them are in `sections`."""
