"""Run the command line from an installed checkout: ``python cli.py --help``."""

import sys

if __name__ == "__main__":
    del sys.path[0]  # The checkout's own folder would hide the installed package, which maps in agents/ and the rest.
    from tradesim.commands import main

    main()
