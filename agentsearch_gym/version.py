"""Which version of the package this process runs."""

import time

__version__ = "0.4.0"

IMPORTED_AT = time.time()  # a study tells by it whether the source on disk is the one that runs
