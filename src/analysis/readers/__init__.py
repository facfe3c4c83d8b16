"""One file in, samples out. Readers know nothing about runs."""
