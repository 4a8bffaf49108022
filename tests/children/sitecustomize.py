"""Every Python that the tests start imports this. It spares each of some 200 a quarter of its time."""

import atexit
import gc

gc.set_threshold(50_000)  # importing and compiling leave many objects, which the default would visit over and over
atexit.register(gc.freeze)  # so that they are not all visited once more on the way out
