"""The energy model against JAX."""

from inputs import chosen, layers, real_table, twelve
from timing import (
    RUN,
    Peer,
    heading,
    keep_run,
    row,
    side_by_side,
    timer,
    training_timer,
    user_seconds,
)


def options_for(width, hidden, batch, held_out):
    data, few = real_table("real.npy", 20_000, width), real_table("few.npy", held_out, width)
    return f"--model energy --data {data} --valid {few} --hidden {hidden} --batch {batch}"


def score_matching():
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
        ours = training_timer(f"{options_for(width, hidden, batch, 2)} --objective score-matching --constraint norm:2", batch)
        with Peer(f"score_matching.py {width} {hidden} {batch}") as peer:
            training = side_by_side(ours, peer.timer("examples"))
            keep_run()
            held_out = 40_000_000 // width if "-" not in hidden else 2_000_000 // width
            line = f"{RUN} evaluate kept --data {real_table('many.npy', held_out, width)} --samples 1 --examples {{}}"
            row(f"{width}, {layers(hidden)}", str(batch), training, side_by_side(timer(line, most=held_out, clock=user_seconds), peer.timer("losses")))


def chains():
    heading("Dimensions and layers", "Batch", "`train`, steps/s", "Annealing, moves/s")
    for width, hidden, batch in chosen(
        (100, "200-100", 128),
        (100, "100", 128),
        (6, "64-32", 256),
        (3, "3", 16),
        (30, "64-32", 256),
    ):
        # The rate is so low that the last evaluation takes as long after any number of steps.
        ours = training_timer(f"{options_for(width, hidden, batch, 64)} --warp none --shrinkage 0 --rate 1e-6")
        with Peer(f"chains.py {width} {hidden} {batch}") as peer:
            training = side_by_side(ours, peer.timer("steps"))
            keep_run()
            # 256 chains each way, of which those that go backwards first roam for a quarter as many moves.
            ours = timer(f"{RUN} evaluate kept --jobs 1 --data few.npy --annealing-steps {{}}", 2.25 * 256)
            row(f"{width}, {layers(hidden)}", str(batch), training, side_by_side(ours, peer.timer("moves")))
