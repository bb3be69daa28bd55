"""What surrounds training: loading, studies, ranks and the codec."""

import os
import shutil
from statistics import median

import numpy as np
from inputs import MNIST, public_set, real_table, table
from machine import BARS, ONLINE
from timing import (
    DATA,
    ONE_CORE,
    PROGRAM,
    QUIET,
    RUN,
    TWO_RANKS,
    Peer,
    alternate,
    heading,
    output,
    row,
    seconds,
    side_by_side,
    time_and_memory,
    training_timer,
    typical_seconds,
)


def per_second(units, command, overhead=0):
    return lambda: units / (seconds(command) - overhead)


def codec():
    if not DATA.exists():
        return print("The codec's benchmark is skipped: it needs MNIST.")
    heading("Whole command, on MNIST's test split", "Images/s")
    test = f"{MNIST}_test.amat.gz"
    np.packbits(np.load(public_set("MNIST", "test"))).tofile("packed")
    output(f"{PROGRAM} train mnist-bound --data {MNIST}_train.amat.gz --steps 2000 {QUIET} --out coder")
    xz = per_second(10_000, f"{ONE_CORE} xz -9 --keep --force packed")
    for verb, files in (("compress", f"--data {test} --out coded"), ("decompress", "--in coded --out back.npy")):
        row(f"`{verb}`", side_by_side(per_second(10_000, f"{RUN} {verb} coder {files}"), xz))


def loading():
    heading("File", "Size", "Rows/s", "Peak memory")
    start = typical_seconds(f"{RUN} train --data {table(100, 3, 0.5)} --steps 1 --out out")

    def load(name, path, rows, options):
        line = f"{RUN} train --data {path} --hidden 3 --steps 1 {QUIET} {options} --out out"
        with Peer(f"loading.py {path} {'energy' if 'energy' in options else 'helmholtz'}") as peer:
            cell = side_by_side(per_second(rows, line, start), lambda: rows * peer.timer("loads")())
        row(name, f"{os.path.getsize(path) / 1e6:,.0f} MB", cell, time_and_memory(line)[1])

    binary, real = "--eval-samples 1", "--model energy --objective score-matching"
    for rows in (500_000, 5_000_000):
        load(f"{rows:,} x 128 bits, .npy", table(rows, 128, 0.3), rows, binary)
    np.savetxt("bits.csv", np.load(table(200_000, 128, 0.3)), "%d", ",")
    load("200,000 x 128 bits, .csv", "bits.csv", 200_000, binary)
    if DATA.exists():
        load("MNIST, .amat.gz", f"{MNIST}_train.amat.gz", 50_000, binary)
    for rows, width in ((5_000_000, 3), (1_000_000, 100), (10_000, 2000)):
        load(f"{rows:,} x {width:,} reals, .npy", real_table("real.npy", rows, width), rows, real)
    np.savetxt("real.csv", np.load(real_table("real.npy", 200_000, 30)), "%.7g", ",")
    load("200,000 x 30 reals, .csv", "real.csv", 200_000, real)


def studies():
    heading("Runs of one step", "`study`", "`status`", "`summary`", "`report`", "`evaluate`", "Peak memory", "Report")
    for variants, seeds in ((1, 1), (1, 1000), (1, 10_000), (1000, 1)):
        rates = ",".join(str((v + 1) / 1e4) for v in range(variants))
        tiny = f"bars --bars-size 2 --hidden 2 --steps 1 --final-examples 2 --sweep rate={rates}"
        shutil.rmtree("many", ignore_errors=True)
        commands = (f"study {tiny} --seeds 1-{seeds} --out", "status", "summary", "report", "evaluate --samples 2")
        times, memories = zip(*(time_and_memory(f"{RUN} {command} many") for command in commands))
        page = f"{os.path.getsize('many/report.html') / 1e6:.2f} MB"
        row(f"{variants:,} x {seeds:,}", *times, max(memories, key=lambda text: (len(text), text)), page)
    print("\n" + ", ".join(f"`{flag}` takes {1e3 * typical_seconds(f'{RUN} {flag}'):.0f} ms" for flag in ("--version", "--help")))


def ranks():
    heading("`bars` on two ranks", "Speed of each, against one rank alone")
    for name, options, command in (("Two chains", "--seeds 1-2", "study"), ("Two shards", "--shards 2", "train")):
        two, one = alternate(training_timer(f"{BARS} {options}", run=f"{TWO_RANKS} {PROGRAM} {command}"), training_timer(BARS))
        row(name, f"{median(a / b for a, b in zip(two, one)):.0%}")
    heading("State", "One averaging on two ranks")
    data = table(100, 256, 0.3)
    for width, steps in ((36, 20_000), (400, 4000), (4000, 400)):
        line = f"{TWO_RANKS} {PROGRAM} train --data {data} --hidden {width} {ONLINE} --rate 0 --shards 2 {QUIET} --out out"
        always, never = (typical_seconds(f"{line} --steps {steps} --average-every {period}") for period in (1, steps))
        row(f"{8 * 256 * width / 1e6:.2f} MB", f"{1e6 * (always - never) / steps:,.0f} µs")
