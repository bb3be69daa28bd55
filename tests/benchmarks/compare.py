"""The cases behind the tables of docs/speed.md. See `run`."""

import os
import shutil
import sys
import tempfile
from functools import partial

import numpy as np
from densities import densities
from timing import (
    AVX2,
    BUILD,
    DATA,
    HERE,
    ONE_CORE,
    PROGRAM,
    QUIET,
    TWO_RANKS,
    heading,
    output,
    peer,
    rate,
    row,
    seconds,
    side_by_side,
    steps_per_second,
    time_and_memory,
    versus,
)

MNIST = f"{DATA}/binarized_mnist/binarized_mnist"
RUN = f"{ONE_CORE} {PROGRAM}"
ONLINE = "--algorithm wake-sleep --optimizer sgd --batch 1"


def table(rows, width, density):
    """Saves binary rows that are noisy copies of 32 prototypes."""
    rng = np.random.default_rng(0)
    bits = (rng.random((32, width)) < density)[rng.integers(32, size=rows)]
    noise = rng.integers(100, size=(2, rows, width), dtype=np.uint8)
    np.save("table.npy", np.where(noise[0] < 10, noise[1] < 100 * density, bits))
    return "table.npy"


def real_table(name, rows, width):
    np.save(name, np.random.default_rng(0).standard_t(5, (rows, width)).astype("f"))
    return name


def chosen(*cases):
    return cases[::2] if AVX2 else cases


def binary_cases(*cases):
    """Each case starts with its data, as a public set or as (width, density), and its layers."""
    for data, hidden, *rest in chosen(*cases):
        if isinstance(data, tuple):
            yield f"{data[0]:,} at {data[1]:.0%}, {layers(hidden)}", table(5000, *data), hidden, *rest
        elif DATA.exists():
            if not os.path.exists(f"{data}.npy"):
                path = MNIST if data == "MNIST" else f"{DATA}/{data}/{data}"
                np.save(data, np.loadtxt(f"{path}_train.amat.gz", np.uint8))
            yield f"{data}, {hidden}", f"{data}.npy", hidden, *rest


def twelve(width):
    return "-".join([str(width)] * 12)


def layers(hidden):
    return hidden if hidden.count("-") < 11 else f"12 x {hidden.split('-')[0]}"


def keep_run():
    shutil.rmtree("kept", ignore_errors=True)
    os.rename("out", "kept")


def online():
    heading("Data and layers", "Against", "Steps/s")
    bars = "bars --final-examples 10"
    one = steps_per_second(bars, 2_000_000)
    for name in ("Numba", "JAX"):
        row("`bars`", name, versus(one, peer(f"online.py {name.lower()}")["steps/s"]))
    for name, options, command in (("two chains", "--seeds 1-2", "study"), ("two shards", "--shards 2", "train")):
        each = steps_per_second(f"{bars} {options}", 2_000_000, TWO_RANKS, command)
        row(f"`bars`, each of {name} on two ranks", "one rank", f"{each / one:.0%}")
    for name, data, hidden in binary_cases(
        ("MNIST", "200-50"),
        ((12, 0.5), "3"),
        ((64, 0.3), twelve(20)),
        ((500, 0.9), "333-77"),
        ((4000, 0.02), "1000"),
        ((100, 0.3), "4000"),
    ):
        ours = steps_per_second(f"--data {data} --hidden {hidden} {ONLINE} --decay none")
        row(name, "Numba", versus(ours, peer(f"online.py numba {data} {hidden}")["steps/s"]))


def machine_rates(data, hidden, batch, samples, start):
    options = f"--data {data} --hidden {hidden} --batch {batch} --samples {samples} --eval-samples 1 {start}"
    ours = {"examples/s": batch * steps_per_second(f"{options} --rate 1e-3 --decay none")}
    keep_run()
    np.save("few.npy", np.load(data)[:20])
    ours["samples/s"] = 20 * rate(f"{RUN} evaluate kept --data few.npy --samples {{}}")
    ours["fantasies/s"] = rate(f"{RUN} sample kept --out rows.npy --count {{}}")
    recognize = f"{RUN} recognize kept --layer {hidden.count('-') + 1} --out rows.npy --data"
    rows = np.load(data)
    many = int(np.clip(ours["samples/s"] / (30 if "-" in hidden else 2), 2000, 2_000_000))
    np.save("many.npy", np.resize(rows, (many, rows.shape[1])))
    ours["recognitions/s"] = (many - 20) / (seconds(f"{recognize} many.npy") - seconds(f"{recognize} few.npy"))
    return ours


def fastest_peer(data, hidden, batch, samples):
    jax, torch = (peer(f"rws_minibatch.py {which} {data} {hidden} {batch} {samples}") for which in ("jax", "torch"))
    return {work: max(found, torch.get(work, 0)) for work, found in jax.items()}


def minibatch():
    heading("Data and layers", "Batch", "`train`, examples/s", "`evaluate`, samples/s", "`sample`, rows/s", "`recognize`, rows/s")
    half_on = "--hidden-bias 0 --recognition-bias 0"
    for name, data, hidden, batch, samples, start in binary_cases(
        ("MNIST", "200-200-10", 25, 5, ""),
        ("MNIST", "200-200-10", 100, 10, half_on),
        ("MNIST", "200-200-10", 1, 5, ""),
        ("dna", "150-10", 25, 5, ""),
        ((12, 0.5), "3", 1, 2, ""),
        ((3, 0.5), "3-3", 1000, 5, ""),
        ((500, 0.9), "333-77", 50, 8, ""),
        ((300, 0.3), twelve(60), 1000, 2, ""),
        ((4000, 0.02), "1000", 20, 3, ""),
        ((300, 0.5), "4000", 200, 2, half_on),
    ):
        case = (data, hidden, batch, samples)
        cells = side_by_side(partial(machine_rates, *case, start), partial(fastest_peer, *case))
        row(name + (", half on" if start else ""), f"{batch} x {samples}", *cells)


def training_rates(variant, data, hidden, batch, samples):
    options = f"--data {data} --hidden {hidden} --batch {batch} --samples {samples} {variant} --eval-samples 1"
    return {"examples/s": batch * steps_per_second(f"{options} --rate 1e-3 --decay none")}


def laterals():
    heading("Data and layers", "Batch", "`train --lateral data`, examples/s")
    for name, *case in binary_cases(("MNIST", "200-200-10", 100, 5), ("dna", "150-10", 25, 5), ((500, 0.5), "64", 100, 5)):
        theirs = partial(peer, "rws_minibatch.py jax {} {} {} {} lateral".format(*case))
        row(name, f"{case[2]} x {case[3]}", *side_by_side(partial(training_rates, "--lateral data", *case), theirs))


def categories():
    heading("Columns x levels, and layers", "Batch", "`train`, examples/s")
    rng = np.random.default_rng(0)
    for columns, levels, hidden in chosen((23, 6, "64-32-16"), (100, 4, "160-80-48"), (8, 40, "160-80-48")):
        rows = rng.integers(levels, size=(32, columns))[rng.integers(32, size=5000)]
        np.save("levels.npy", np.where(rng.random(rows.shape) < 0.1, rng.integers(levels, size=rows.shape), rows))
        case = ("levels.npy", hidden, 100, 5)
        theirs = partial(peer, "rws_minibatch.py jax {} {} {} {} categories".format(*case))
        row(f"{columns} x {levels}, {hidden}", "100 x 5", *side_by_side(partial(training_rates, "--categorical all", *case), theirs))


def imputation():
    print(output(f"{ONE_CORE} {sys.executable} {HERE}/imputation.py {BUILD} {DATA}/tables"))


def energy_rates(width, hidden, batch):
    data, few = real_table("real.npy", 20_000, width), real_table("few.npy", 2, width)
    options = f"--model energy --data {data} --valid {few} --hidden {hidden} --batch {batch}"
    options += " --objective score-matching --constraint norm:2"
    ours = {"examples/s": batch * steps_per_second(options)}
    keep_run()
    held_out = 40_000_000 // width if "-" not in hidden else 2_000_000 // width
    line = f"{RUN} evaluate kept --data {real_table('many.npy', held_out, width)} --samples 1 --examples {{}}"
    ours["losses/s"] = rate(line, held_out, 5)
    return ours


def energy():
    heading("Dimensions and layers", "Batch", "`train`, examples/s", "`evaluate`, losses/s")
    for width, hidden, batch in chosen(
        (100, "100", 128),
        (100, "100-100", 128),
        (3, "3", 1),
        (3, "3", 1000),
        (16, "24-8", 512),
        (40, twelve(40), 256),
        (500, "500-100", 1),
        (784, "784", 512),
        (200, "4000", 100),
    ):
        theirs = partial(peer, f"score_matching.py {width} {hidden} {batch}")
        row(f"{width}, {layers(hidden)}", str(batch), *side_by_side(partial(energy_rates, width, hidden, batch), theirs))


def chain_rates(width, hidden, batch):
    data, few = real_table("real.npy", 20_000, width), real_table("few.npy", 64, width)
    options = f"--model energy --data {data} --valid {few} --hidden {hidden} --batch {batch}"
    options += " --warp none --shrinkage 0 --rate 1e-6"  # so low that the last evaluation takes as long after any number of steps
    ours = {"steps/s": steps_per_second(options)}
    keep_run()
    # 256 chains each way, of which those that go backwards first roam for a quarter as many moves.
    ours["moves/s"] = 2.25 * 256 * rate(f"{RUN} evaluate kept --jobs 1 --data {few} --annealing-steps {{}}")
    return ours


def chains():
    heading("Dimensions and layers", "Batch", "`train`, steps/s", "Annealing, moves/s")
    for width, hidden, batch in chosen(
        (100, "200-100", 128),
        (100, "100", 128),
        (6, "64-32", 256),
        (3, "3", 16),
        (30, "64-32", 256),
    ):
        theirs = partial(peer, f"chains.py {width} {hidden} {batch}")
        row(f"{width}, {layers(hidden)}", str(batch), *side_by_side(partial(chain_rates, width, hidden, batch), theirs))


def patch_mixture():
    """A mixture of 32 Gaussians on the patches of `patches-likelihood`. It takes a quarter of an hour."""
    output(f"{RUN} train patches --data {DATA}/photographs --steps 1 --out patches")
    output(f"{BUILD}/tests/model_space patches train.npy valid.npy")
    heading("Processor seconds", "Held-out log-likelihood")
    for line in output(f"{ONE_CORE} {sys.executable} {HERE}/peers/mixture.py train.npy valid.npy 32").splitlines():
        row(*line.split())


def codec():
    if not DATA.exists():
        return print("The codec's benchmark is skipped: it needs MNIST.")
    heading("Whole command, on MNIST's test split", "Images/s")
    test = f"{MNIST}_test.amat.gz"
    np.packbits(np.loadtxt(test, np.uint8)).tofile("packed")
    output(f"{PROGRAM} train mnist-bound --data {MNIST}_train.amat.gz --steps 2000 {QUIET} --out coder")
    xz = 10_000 / seconds(f"{ONE_CORE} xz -9 --keep --force packed")
    for verb, files in (("compress", f"--data {test} --out coded"), ("decompress", "--in coded --out back.npy")):
        row(f"`{verb}`", versus(10_000 / seconds(f"{RUN} {verb} coder {files}"), xz))


def loading():
    heading("File", "Size", "Rows/s", "Peak memory")

    start = seconds(f"{RUN} train --data {table(100, 3, 0.5)} --steps 1 --out out")

    def load(name, path, rows, options):
        line = f"{RUN} train --data {path} --hidden 3 --steps 1 {QUIET} {options} --out out"
        theirs = peer(f"loading.py {path} {'energy' if 'energy' in options else 'helmholtz'}")["loads/s"]
        size = f"{os.path.getsize(path) / 1e6:,.0f} MB"
        row(name, size, versus(rows / (seconds(line) - start), rows * theirs), time_and_memory(line)[1])

    binary = "--eval-samples 1"
    for rows in (500_000, 5_000_000):
        load(f"{rows:,} x 128 bits, .npy", table(rows, 128, 0.3), rows, binary)
    np.savetxt("bits.csv", np.load(table(200_000, 128, 0.3)), "%d", ",")
    load("200,000 x 128 bits, .csv", "bits.csv", 200_000, binary)
    if DATA.exists():
        load("MNIST, .amat.gz", f"{MNIST}_train.amat.gz", 50_000, binary)
    for rows, width in ((5_000_000, 3), (1_000_000, 100), (10_000, 2000)):
        load(f"{rows:,} x {width:,} reals, .npy", real_table("real.npy", rows, width), rows, "--model energy")
    np.savetxt("real.csv", np.load(real_table("real.npy", 200_000, 30)), "%.7g", ",")
    load("200,000 x 30 reals, .csv", "real.csv", 200_000, "--model energy")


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
    print("\n" + ", ".join(f"`{flag}` takes {1e3 * seconds(f'{RUN} {flag}', 9):.0f} ms" for flag in ("--version", "--help")))


def averaging():
    heading("State", "One averaging on two ranks")
    data = table(100, 256, 0.3)
    for width, steps in ((36, 20_000), (400, 4000), (4000, 400)):
        options = f"--data {data} --hidden {width} {ONLINE} --rate 0 --shards 2"
        always, never = (1 / steps_per_second(f"{options} --average-every {n}", steps, TWO_RANKS) for n in (1, steps))
        row(f"{8 * 256 * width / 1e6:.2f} MB", f"{1e6 * (always - never):,.0f} µs")


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if AVX2:
        os.environ.update(HELMHOLTZ_INSTRUCTION_SET="avx2", OPENBLAS_CORETYPE="Haswell")
    parts = [online, minibatch, laterals, categories, energy, chains, codec, loading, studies, averaging]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in [p for p in [*parts, densities, imputation, patch_mixture] if p.__name__ in sys.argv] or parts:
            part()
