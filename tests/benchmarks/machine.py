"""The Helmholtz machine against Numba, JAX, PyTorch and Pyro."""

from functools import partial
from statistics import median

import h5py
import numpy as np
from inputs import binary_cases, chosen, public_set, twelve
from timing import (
    DATA,
    QUIET,
    REPEATS,
    RUN,
    Peer,
    heading,
    keep_run,
    output,
    peer_command,
    row,
    seconds,
    side_by_side,
    spread,
    timer,
    training_timer,
)

ONLINE = "--algorithm wake-sleep --optimizer sgd --batch 1"
BARS = "bars --final-examples 10"


def online():
    heading("Data and layers", "Against", "Steps/s")
    ours = training_timer(BARS)
    for name in ("Numba", "JAX"):
        with Peer(f"online.py {name.lower()}") as peer:
            row("`bars`", name, side_by_side(ours, peer.timer("steps")))
    for name, data, hidden in binary_cases(
        ("MNIST", "200-50"),
        ((12, 0.5), "3"),
        ((64, 0.3), twelve(20)),
        ((500, 0.9), "333-77"),
        ((4000, 0.02), "1000"),
        ((100, 0.3), "4000"),
    ):
        ours = training_timer(f"--data {data} --hidden {hidden} {ONLINE} --decay none")
        with Peer(f"online.py numba {data} {hidden}") as peer:
            row(name, "Numba", side_by_side(ours, peer.timer("steps")))


def both_sides(data, hidden, batch, samples, bias=0, rate=1e-3):
    """The executable's options, and a function that gives a library's arguments for the same work."""
    options = f"--data {data} --hidden {hidden} --batch {batch} --samples {samples} --rate {rate} --decay none"
    options += f" --hidden-bias {bias} --recognition-bias {bias} --lasso 0"
    return options, f"rws_minibatch.py {{}} {data} {hidden} {batch} {samples} --bias={bias} --rate {rate}".format


def recognition_timer(data, hidden):
    line = f"{RUN} recognize kept --layer {hidden.count('-') + 1} --out rows.npy --data"
    rows, count = np.load(data), 200
    while True:
        np.save("many.npy", np.resize(rows, (count, rows.shape[1])))
        spent = seconds(f"{line} many.npy") - seconds(f"{line} few.npy")
        if spent > 0.3:
            return lambda: (count - 20) / (seconds(f"{line} many.npy") - seconds(f"{line} few.npy"))
        count = int(count * min(20, 0.5 / max(spent, 0.01)))


def minibatch():
    uses = ("`evaluate`, samples/s", "`sample`, rows/s", "`recognize`, rows/s")
    heading("Data and layers", "Batch", "Biases", "`train`, examples/s", *uses)
    for name, data, hidden, batch, samples, bias in binary_cases(
        ("MNIST", "200-200-10", 25, 5, 0),
        ("MNIST", "200-200-10", 25, 5, -3),
        ("MNIST", "200-200-10", 100, 10, 0),
        ("MNIST", "200-200-10", 1, 5, 0),
        ("dna", "150-10", 25, 5, 0),
        ((12, 0.5), "3", 1, 2, 0),
        ((3, 0.5), "3-3", 1000, 5, 0),
        ((500, 0.9), "333-77", 50, 8, 0),
        ((300, 0.3), twelve(60), 1000, 2, 0),
        ((4000, 0.02), "1000", 20, 3, 0),
        ((300, 0.5), "4000", 200, 2, 0),
    ):
        options, arguments = both_sides(data, hidden, batch, samples, bias)
        np.save("few.npy", np.load(data)[:20])
        with Peer(arguments("jax")) as jax, Peer(arguments("torch")) as torch:
            torch.timer("examples")(), jax.timer("examples")()  # so that neither is still starting
            ours = training_timer(f"{options} --eval-samples 1", batch)
            cells = [side_by_side(ours, jax.timer("examples"), torch.timer("examples"))]
            keep_run()
            ours = timer(f"{RUN} evaluate kept --data few.npy --samples {{}}", 20)
            cells.append(side_by_side(ours, jax.timer("samples"), torch.timer("samples")))
            cells.append(side_by_side(timer(f"{RUN} sample kept --out rows.npy --count {{}}"), jax.timer("fantasies")))
            cells.append(side_by_side(recognition_timer(data, hidden), jax.timer("recognitions")))
        row(name, f"{batch} x {samples}", str(bias), *cells)


def training_cell(case, own_options, library, peers_options=""):
    options, arguments = both_sides(*case)
    ours = training_timer(f"{options} --eval-samples 1 {own_options}", case[2])
    with Peer(f"{arguments(library)} {peers_options}") as peer:
        return side_by_side(ours, peer.timer("examples"))


def variants():
    heading("Data and layers", "Batch", "With", "Against", "`train`, examples/s")
    for name, *case in binary_cases(("MNIST", "200-200-10", 25, 5), ("dna", "150-10", 25, 5)):
        row(name, "25 x 5", "", "Pyro", training_cell(case, "", "pyro"))
    for name, *case in binary_cases(("MNIST", "200-200-10", 100, 5), ("dna", "150-10", 25, 5), ((500, 0.5), "64", 100, 5)):
        cell = training_cell(case, "--lateral data --lateral-lasso 0", "jax", "--lateral")
        row(name, f"{case[2]} x {case[3]}", "Lateral weights", "JAX", cell)
    for name, *case in binary_cases(((50_000, 0.001), "208-112-64", 100, 5, -3)):
        row(name, "100 x 5", "Biases of -3", "JAX", training_cell(case, "", "jax"))
    rng = np.random.default_rng(0)
    for columns, levels, hidden in chosen((23, 6, "64-32-16"), (100, 4, "160-80-48"), (8, 40, "160-80-48")):
        rows = rng.integers(levels, size=(32, columns))[rng.integers(32, size=5000)]
        np.save("levels.npy", np.where(rng.random(rows.shape) < 0.1, rng.integers(levels, size=rows.shape), rows))
        cell = training_cell(("levels.npy", hidden, 100, 5), "--categorical all", "jax", "--categories")
        row(f"{columns} columns, {hidden}", "100 x 5", f"{levels} categories", "JAX", cell)


def seconds_to_goal(options, evaluations, goal, most_steps):
    """A first run finds the step that reaches the goal, and a whole command of so many steps is timed."""
    seconds(f"{RUN} train {options} {evaluations} --steps {most_steps} --out out")
    with h5py.File("out/run.h5") as run:
        steps = run["statistics/step"][:][run["statistics/log_likelihood"][:] >= goal][0]
    return seconds(f"{RUN} train {options} {QUIET} --eval-samples 1 --valid few.npy --steps {steps} --out out")


def likelihood():
    if not DATA.exists():
        return print("The time to a likelihood is skipped: it needs MNIST and dna.")
    heading("Data and layers", "To", "Seconds", "JAX", "PyTorch", "Pyro")
    for name, hidden, goal, period in (("MNIST", "200-200-10", -112, 100), ("dna", "150-10", -96, 100)):
        options, arguments = both_sides(public_set(name), hidden, 100, 5, bias=-3, rate=0.01)
        np.save("valid.npy", np.load(public_set(name, "valid"))[:500])
        np.save("few.npy", np.load("valid.npy")[:2])
        evaluations = f"--valid valid.npy --eval-every {period} --eval-samples 25"
        ours = partial(seconds_to_goal, evaluations=evaluations, goal=goal, most_steps=20 * period)
        times = [
            [ours(f"{options} --seed {seed}")]
            + [
                float(output(peer_command(f"{arguments(library)} {evaluations} --goal={goal} --seed {seed}")))
                for library in ("jax", "torch", "pyro")
            ]
            for seed in range(1, REPEATS + 1)
        ]
        own, *others = zip(*times)
        ratios = ("not reached" if median(other) == np.inf else spread(np.divide(other, own)) for other in others)
        row(f"{name}, {hidden}", f"{-goal} nats", f"{median(own):.2f}", *ratios)
