"""`python -m opinsum` is the `opinsum` command."""

import sys

from opinsum.cli import main

if not sys.flags.safe_path:
    # Like the command, import nothing from the current folder: a clone's kernels/ would hide transformers' own.
    del sys.path[0]
main()
