"""How every baseline is timed."""

import sys
import time

LEAST_SECONDS = 0.4


def serve(works):
    """Reads names from standard input, and answers each with one timing, in units a second.

    `works` has for each name the units of one call, and the function to call. The first call of each
    compiles it, and is left out.
    """
    compiled = set()
    for name in map(str.strip, sys.stdin):
        units, work = works[name]
        if name not in compiled:
            work()
            compiled.add(name)
        calls, begin = 0, time.perf_counter()
        while (spent := time.perf_counter() - begin) < LEAST_SECONDS:
            work()
            calls += 1
        print(units * calls / spent, flush=True)
