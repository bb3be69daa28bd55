"""Timing the executable and its baselines, one after the other on the same core."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1]).resolve()
DATA = Path(os.environ.get("HELMHOLTZ_DATA", HERE.parents[2] / "shared/data")).resolve()
PROGRAM = BUILD / "helmholtz"
ONE_CORE = f"taskset -c {max(os.sched_getaffinity(0))}"
TWO_RANKS = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader -n 2"
QUIET = "--eval-every 0 --eval-examples 1"
AVX2 = "--avx2" in sys.argv


def output(command):
    ended = subprocess.run(command, shell=True, check=False, capture_output=True, text=True)
    assert ended.returncode == 0, f"{command}\n{ended.stderr}"
    return ended.stdout


def seconds(command, repeats=3):
    """The least wall time. The folder `out` is cleared before each try."""
    times = []
    for _ in range(repeats):
        shutil.rmtree("out", ignore_errors=True)
        start = time.perf_counter()
        output(command)
        times.append(time.perf_counter() - start)
    return min(times)


def rate(line, most=10**9, repeats=2):
    """Units a second, for a command with {} in place of their number.

    Like the baselines' rates, it leaves out starting and loading: the time of one unit.
    """
    overhead, units, spent = seconds(line.format(1), repeats), 1, 0
    enough = max(0.5, overhead)
    while spent < enough and units < most:
        units = min(most, int(units * min(30, 1.5 * enough / max(spent, overhead / 20, 0.01))) + 1)
        spent = seconds(line.format(units), 1) - overhead
    return (units - 1) / (seconds(line.format(units), repeats) - overhead)


def steps_per_second(options, steps=None, launcher=ONE_CORE, command="train"):
    line = f"{launcher} {PROGRAM} {command} {options} {QUIET} --out out --steps {{}}"
    if steps is None:
        return rate(line)
    overhead = seconds(line.format(1), 2)
    return steps / (seconds(line.format(steps)) - overhead)


def peer(arguments):
    """Its rates, by name."""
    preload = f"LD_PRELOAD={BUILD}/tests/libwithout_avx512.so" if AVX2 else ""
    text = output(f"{ONE_CORE} env {preload} {sys.executable} {HERE}/peers/{arguments}")
    return {name: float(value) for name, value in re.findall(r"(\w+/s) ([\d.]+)", text)}


def side_by_side(ours, theirs):
    """A cell for each of our rates. Both are functions that measure rates, by name.

    On a shared host either can meet a slow spell, so a case that we lose is measured up to three
    times, and each side keeps its best.
    """
    own, other = {}, {}
    for _ in range(3):
        for best, measure in ((own, ours), (other, theirs)):
            best.update({work: max(found, best.get(work, 0)) for work, found in measure().items()})
        if all(own[work] >= other[work] for work in own):
            break
    return [versus(own[work], other[work]) for work in own]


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


def versus(ours, theirs):
    """Our rate to three digits, and how many times the baseline's that is."""
    size, unit = next((size, unit) for size, unit in ((1e6, "M"), (1e3, "k"), (1, "")) if ours >= 0.9995 * size or size == 1)
    return f"{ours / size:.3g}{unit} ({ours / theirs:.1f})"
