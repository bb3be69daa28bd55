"""Times the executable beside its baselines, one after the other on the same core. See `run`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
PROGRAM = Path(sys.argv[1]).resolve()
DATA = Path(os.environ.get("HELMHOLTZ_DATA", HERE.parents[2] / "shared/data")).resolve()
MNIST = f"{DATA}/binarized_mnist/binarized_mnist"
ONE_CORE = f"taskset -c {max(os.sched_getaffinity(0))}"
TWO_RANKS = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,vader -n 2"
QUIET = "--eval-every 0 --eval-examples 10"


def output(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def seconds(command, repeats=1):
    """The least wall time. The folder `out` is cleared before each try."""
    times = []
    for _ in range(repeats):
        shutil.rmtree("out", ignore_errors=True)
        start = time.perf_counter()
        output(command)
        times.append(time.perf_counter() - start)
    return min(times)


def steps_per_second(options, steps, launcher=ONE_CORE, command="train"):
    """Like the baselines' figures, this leaves out starting and loading: the time of one step."""
    line = f"{launcher} {PROGRAM} {command} {options} {QUIET} --out out --steps"
    overhead = seconds(f"{line} 1", 2)
    return steps / (seconds(f"{line} {steps}") - overhead)


def peer(arguments, *names):
    text = output(f"{ONE_CORE} {sys.executable} {HERE}/peers/{arguments}")
    return [float(re.search(rf"{name} (\d+)", text)[1]) for name in names]


def row(*cells):
    print("|", " | ".join(f"{c:,.0f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def versus(work, ours, name, theirs):
    row(work, ours, name, theirs, f"{ours / theirs:.1f}")


def table(name, rows, width, density):
    """Saves binary rows that are noisy copies of 32 prototypes."""
    rng = np.random.default_rng(0)
    prototypes = rng.random((32, width)) < density
    bits = prototypes[rng.integers(32, size=rows)]
    noise = rng.integers(100, size=(2, rows, width), dtype=np.uint8)
    np.save(name, np.where(noise[0] < 10, noise[1] < 100 * density, bits))
    return name


def online():
    bars = "bars --final-examples 10"
    one = steps_per_second(bars, 3_000_000)
    versus("Online bars, steps/s", one, "Numba", *peer("bars_online.py numba 500000", "iterations/s"))
    versus("Online bars, steps/s", one, "JAX", *peer("bars_online.py jax", "iterations/s"))
    chains = steps_per_second(f"{bars} --seeds 1-2", 3_000_000, TWO_RANKS, "study")
    shards = steps_per_second(f"{bars} --shards 2 --average-every 1000", 3_000_000, TWO_RANKS)
    row("Each of two chains on two ranks", chains, "one rank", one, f"{chains / one:.2f}")
    row("Each of two shards, averaged every 1,000", shards, "one rank", one, f"{shards / one:.2f}")


def minibatch():
    cases = [
        ("narrow, 50% ones", table("narrow.npy", 100, 12, 0.5), "3", 1, 2, 100_000),
        ("dense, 90% ones", table("dense.npy", 5000, 500, 0.9), "333-77", 50, 8, 500),
        ("sparse, 2% ones", table("sparse.npy", 5000, 4000, 0.02), "1000", 20, 3, 100),
        ("deep, 30% ones", table("deep.npy", 5000, 300, 0.3), "-".join(["60"] * 12), 1000, 2, 100),
    ]
    if DATA.exists():
        cases[:0] = [
            ("MNIST", f"{MNIST}_train.amat.gz", "200-200-10", 25, 5, 4000),
            ("MNIST", f"{MNIST}_train.amat.gz", "200-200-10", 100, 10, 800),
            ("dna", f"{DATA}/dna/dna_train.amat.gz", "150-10", 25, 5, 4000),
            ("adult", f"{DATA}/adult/adult_train.amat.gz", "100-20-5", 25, 5, 8000),
        ]
    for name, data, hidden, batch, samples, steps in cases:
        shape = f"--batch {batch} --samples {samples}"
        ours = steps_per_second(f"--data {data} --hidden {hidden} {shape} --rate 1e-3 --decay none", steps)
        evaluate = f"{ONE_CORE} {PROGRAM} evaluate kept --data {data} --examples 100 --samples"
        shutil.rmtree("kept", ignore_errors=True)
        os.rename("out", "kept")
        likelihood = 100 * 10_000 / (seconds(f"{evaluate} 10000") - seconds(f"{evaluate} 1", 2))
        theirs = peer(
            f"rws_minibatch.py jax {data} {data} --hidden {hidden.replace('-', ',')} {shape} "
            f"--steps {steps} --eval-examples 30",
            "examples/s",
            "samples/s",
        )
        layers = hidden if len(hidden) < 20 else "12 x 60"
        versus(f"{name}, {layers}, batch {batch} x {samples}, examples/s", ours * batch, "JAX", theirs[0])
        versus("Its likelihood, samples/s", likelihood, "JAX", theirs[1])


def energy():
    np.save("real.npy", np.random.default_rng(0).standard_t(5, (64_000, 100)).astype("f"))
    for depth, hidden in ((1, "100"), (2, "100-100")):
        options = f"--model energy --data real.npy --hidden {hidden} --batch 128 --constraint norm:2"
        ours = 128 * steps_per_second(options, 20_000 // depth)
        versus(f"Score matching, depth {depth}, examples/s", ours, "JAX", *peer(f"score_matching.py {depth}", "examples/s"))


def codec():
    if not DATA.exists():
        return print("The codec's benchmark is skipped: it needs MNIST.")
    test = f"{MNIST}_test.amat.gz"
    np.packbits(np.loadtxt(test, np.uint8)).tofile("packed")
    output(f"{PROGRAM} train mnist-bound --data {MNIST}_train.amat.gz --steps 2000 {QUIET} --out coder")
    xz = 10_000 / seconds(f"{ONE_CORE} xz -9 --keep --force packed", 3)
    for verb, files in (("compress", f"--data {test} --out coded"), ("decompress", "--in coded --out back.npy")):
        ours = 10_000 / seconds(f"{ONE_CORE} {PROGRAM} {verb} coder {files}", 3)
        versus(f"`{verb}` of MNIST, whole command, images/s", ours, "`xz -9`", xz)


def measured(work, command):
    """A row with the wall time and the peak memory."""
    start = time.perf_counter()
    child = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    spent = []
    while child.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        spent.append(int(found[1]) if found else 0)
        time.sleep(0.002)
    assert child.returncode == 0, command
    row(work, f"{time.perf_counter() - start:.2f} s", f"{max(spent) / 1024:.0f} MB")


def scaling():
    program = f"exec {ONE_CORE} {PROGRAM}"
    measured("`--help`", f"{program} train --help")
    sources = {f"{n:,} rows of 128 bits, .npy": table(f"{n}.npy", n, 128, 0.3) for n in (100, 500_000, 5_000_000)}
    if DATA.exists():
        sources["MNIST's 50,000 rows, .amat.gz"] = f"{MNIST}_train.amat.gz"
    for name, source in sources.items():
        shutil.rmtree("out", ignore_errors=True)
        measured(f"Load {name}", f"{program} train --data {source} --hidden 3 --eval-samples 1 --steps 1 --out out")
    for runs in (1000, 10_000):
        tiny = "bars --bars-size 2 --hidden 2 --steps 1 --final-examples 2"
        measured(f"`study` of {runs:,} one-step runs", f"{program} study {tiny} --seeds 1-{runs} --out s{runs}")
        for command in ("status", "summary", "report"):
            measured(f"Its `{command}`", f"{program} {command} s{runs}")


def averaging():
    data = table("averaged.npy", 100, 256, 0.3)
    for width, steps in ((36, 20_000), (400, 4000), (4000, 400)):
        options = f"--data {data} --hidden {width} --algorithm wake-sleep --optimizer sgd --batch 1 --rate 0 --shards 2"
        always, never = (1 / steps_per_second(f"{options} --average-every {n}", steps, TWO_RANKS) for n in (1, steps))
        row(f"One averaging of {8 * 256 * width / 1e6:.2f} MB on two ranks", f"{1e6 * (always - never):,.0f} µs")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if "--avx2" in sys.argv:
        os.environ.update(
            HELMHOLTZ_INSTRUCTION_SET="avx2",
            OPENBLAS_CORETYPE="Haswell",
            XLA_FLAGS="--xla_cpu_max_isa=AVX2",
            NUMBA_CPU_NAME="haswell",
            NUMBA_CPU_FEATURES="",
        )
    parts = [online, minibatch, energy, codec, scaling, averaging]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in [p for p in parts if p.__name__ in sys.argv] or parts:
            part()
