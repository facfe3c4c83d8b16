"""`python -m analysis` is the `loadbook` command."""

from analysis.cli import main

main()
