"""`python -m transformer.parsing`."""

import sys

from transformer.parsing.command import main

if __name__ == "__main__":
    sys.exit(main())
