"""Maximum likelihood by persistent chains, and annealing, in JAX.

usage: chains.py DIMENSIONS HIDDEN BATCH
A step weighs the chains, lets each dart and make one Hamiltonian move, and updates by Adam. Annealing
makes one move at each temperature, and darts at every fourth.
"""

import sys
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from score_matching import adam, ascend, compiled, random_layers
from stopwatch import serve

LEAPS, SIZE, CHAINS, LANDMARKS = 8, 0.1, 256, 256


def measure(layers, x):
    """A position: the points, and there the energy and its gradient."""
    return x, *ascend(layers, x)[:2]


def mixed(position, mix):
    x, energy, _ = position
    return mix * energy + (1 - mix) * (x * x).sum(1) / 2


def accept(here, there, other_gain, mix, key):
    keep = jnp.log(jax.random.uniform(key, other_gain.shape)) < mixed(here, mix) - mixed(there, mix) + other_gain
    return jax.tree.map(lambda new, old: jnp.where(keep[:, None] if new.ndim == 2 else keep, new, old), there, here)


def move(layers, here, mix, key):
    def kicked(momentum, x, gradient, size):
        return momentum - size * (mix * gradient + (1 - mix) * x)

    def leap(state, _):
        x, momentum = state
        momentum = kicked(momentum, x, ascend(layers, x)[1], SIZE)
        return (x + SIZE * momentum, momentum), None

    first = jax.random.normal(key, here[0].shape)
    momentum = kicked(first, here[0], here[2], SIZE / 2)
    (x, momentum), _ = jax.lax.scan(leap, (here[0] + SIZE * momentum, momentum), length=LEAPS - 1)
    there = measure(layers, x)
    momentum = kicked(momentum, x, there[2], SIZE / 2)
    return accept(here, there, (first**2 - momentum**2).sum(1) / 2, mix, jax.random.fold_in(key, 1))


def dart(layers, here, landmarks, mix, key):
    def nearest(x):
        return ((landmarks**2).sum(1) - 2 * x @ landmarks.T).argmin(1)

    to = jax.random.randint(jax.random.fold_in(key, 2), here[1].shape, 0, len(landmarks))
    there = measure(layers, here[0] + landmarks[to] - landmarks[nearest(here[0])])
    return accept(here, there, jnp.where(nearest(there[0]) == to, 0, -jnp.inf), mix, jax.random.fold_in(key, 3))


def step(state, rows):
    (layers, *moments, t), x, levels = state
    key = jax.random.fold_in(jax.random.key(1), t)
    here = measure(layers, x)
    log_weights = jax.nn.log_softmax(levels - here[1])
    x, energy, _ = move(layers, dart(layers, here, rows, 1, key), 1, key)
    signs = jnp.concatenate([-jnp.exp(log_weights), jnp.full(len(rows), 1 / len(rows))])
    grad = jax.grad(lambda layers: signs @ ascend(layers, jnp.concatenate([x, rows]))[0])(layers)
    return (adam((layers, *moments, t), grad), x, log_weights + energy), None


def anneal(layers, x, landmarks, keys):
    mixes = jnp.linspace(0, 1, 4 * len(keys) + 1)

    def four_temperatures(state, round_):
        here, log_weights = state
        number, key = round_
        for i in range(4):
            before, mix = mixes[4 * number + i], mixes[4 * number + i + 1]
            log_weights += mixed(here, before) - mixed(here, mix)
            here = move(layers, here, mix, jax.random.fold_in(key, 4 + i))
        return (dart(layers, here, landmarks, mix, key), log_weights), None

    return jax.lax.scan(four_temperatures, (measure(layers, x), jnp.zeros(len(x))), (jnp.arange(len(keys)), keys))[0]


if __name__ == "__main__":
    sizes, batch = [int(sys.argv[1]), *map(int, sys.argv[2].split("-"))], int(sys.argv[3])
    layers = random_layers(sizes, first_has_beta=True)
    weights = sum(a * b for a, b in pairwise(sizes))

    def rows(*shape):
        return jnp.asarray(np.random.default_rng(0).standard_t(5, (*shape, sizes[0])) * 0.6**0.5, "f")

    batches = rows(int(np.clip(2e8 / (weights * (batch + 20)), 2, 200)), batch)
    moments = jax.tree.map(jnp.zeros_like, layers)
    start = ((layers, moments, moments, jnp.int32(1)), rows(batch), ascend(layers, rows(batch))[0])
    keys = jax.random.split(jax.random.key(0), int(np.clip(2.5e5 / weights, 1, 25)))
    train = compiled(lambda *both: jax.lax.scan(step, *both)[0], start, batches)
    annealing = compiled(anneal, layers, rows(CHAINS), rows(LANDMARKS), keys)
    serve({"steps": (len(batches), train), "moves": (CHAINS * 4 * len(keys), annealing)})
