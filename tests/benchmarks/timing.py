"""Timing the executable and its baselines, in turn on the same core."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1]).resolve()
DATA = Path(os.environ.get("HELMHOLTZ_DATA", HERE.parents[2] / "shared/data")).resolve()
PROGRAM = BUILD / "helmholtz"
ONE_CORE = f"taskset -c {max(os.sched_getaffinity(0))}"
RUN = f"{ONE_CORE} {PROGRAM}"
TWO_RANKS = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader -n 2"
QUIET = "--eval-every 0 --eval-examples 1"
AVX2 = "--avx2" in sys.argv
REPEATS = 3
LEAST_SECONDS = 0.4  # of a timing, as in peers/stopwatch.py


def output(command):
    ended = subprocess.run(command, shell=True, check=False, capture_output=True, text=True)
    assert ended.returncode == 0, f"{command}\n{ended.stderr}"
    return ended.stdout


def seconds(command):
    """Its wall time. The folder `out` is cleared first."""
    shutil.rmtree("out", ignore_errors=True)
    start = time.perf_counter()
    output(command)
    return time.perf_counter() - start


def user_seconds(command):
    """Without the kernel's time, which for the pages of a large input varies by more than the work takes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    output(command)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def typical_seconds(command):
    return median(seconds(command) for _ in range(REPEATS))


def timer(line, each=1, most=10**9, clock=seconds):
    """A function that times a command once. The command has {} in place of a count of `each` units.

    Like the baselines' rates, its rate leaves out starting and loading: the time of a count of one.
    """
    overhead, count, spent = clock(line.format(1)), 1, 0
    enough = max(LEAST_SECONDS, overhead)
    while spent < enough and count < most:
        count = min(most, int(count * min(100, 1.3 * enough / max(spent, overhead / 10, 0.004))) + 1)
        spent = clock(line.format(count)) - overhead

    def rate():
        overhead = clock(line.format(1))
        return each * (count - 1) / (clock(line.format(count)) - overhead)

    return rate


def training_timer(options, each=1, run=f"{RUN} train"):
    """Its last run stays in `out`."""
    return timer(f"{run} {options} {QUIET} --out out --steps {{}}", each)


def keep_run():
    shutil.rmtree("kept", ignore_errors=True)
    os.rename("out", "kept")


def peer_command(arguments):
    preload = f"LD_PRELOAD={BUILD}/tests/benchmarks/libwithout_avx512.so" if AVX2 else ""
    return f"{ONE_CORE} env {preload} {sys.executable} {HERE}/peers/{arguments}"


class Peer(subprocess.Popen):
    """A baseline, which waits between its timings."""

    def __init__(self, arguments):
        super().__init__(shlex.split(peer_command(arguments)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def timer(self, work):
        def rate():
            print(work, file=self.stdin, flush=True)
            return float(self.stdout.readline())

        return rate


def alternate(*timers):
    """For each of the timers, its results. The others go first, so that a peer has started by our turn."""
    rounds = [[measure() for measure in reversed(timers)][::-1] for _ in range(REPEATS)]
    return list(zip(*rounds))


def spread(ratios):
    return f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def side_by_side(ours, *theirs):
    """A cell: our median rate, and the median and the range of its ratio to that of the fastest peer."""
    own, *others = alternate(ours, *theirs)
    return f"{three_digits(median(own))}: {spread([a / b for a, b in zip(own, max(others, key=median))])}"


def three_digits(rate):
    size, unit = next((size, unit) for size, unit in ((1e6, "M"), (1e3, "k"), (1, "")) if rate >= 0.9995 * size or size == 1)
    return f"{rate / size:.3g}{unit}"


def time_and_memory(command):
    shutil.rmtree("out", ignore_errors=True)
    spent, kilobytes = output(f"{{ /usr/bin/time -f '%e %M' -o used {command}; }} >/dev/null && cat used").split()
    return f"{float(spent):.2f} s", f"{int(kilobytes) / 1024:,.0f} MB"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---|" + "--:|" * (len(cells) - 1))
