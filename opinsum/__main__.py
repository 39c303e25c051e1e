"""`python -m opinsum` is the `opinsum` command."""

from opinsum.cli import main

main()
