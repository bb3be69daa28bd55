"""How every baseline is timed."""

import time


def report(name, units, work):
    """Prints the best rate of three rounds. A first call, which compiles, is left out."""
    work()
    best = 0
    for _ in range(3):
        calls, begin = 0, time.perf_counter()
        while (spent := time.perf_counter() - begin) < 0.3:
            work()
            calls += 1
        best = max(best, units * calls / spent)
    print(f"{name} {best:.3f}")
