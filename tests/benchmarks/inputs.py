"""The data of the benchmarks' cases."""

import os

import numpy as np
from timing import AVX2, DATA

MNIST = f"{DATA}/binarized_mnist/binarized_mnist"


def table(rows, width, density):
    """Saves binary rows that are noisy copies of 32 prototypes."""
    rng = np.random.default_rng(0)
    bits = (rng.random((32, width)) < density)[rng.integers(32, size=rows)]
    np.save("table.npy", np.where(rng.integers(10, size=bits.shape, dtype=np.uint8) == 0, rng.random(bits.shape, "f") < density, bits))
    return "table.npy"


def real_table(name, rows, width):
    np.save(name, np.random.default_rng(0).standard_t(5, (rows, width)).astype("f"))
    return name


def chosen(*cases):
    return cases[::2] if AVX2 else cases


def public_set(name, split="train"):
    file = f"{name}_{split}.npy"
    if not os.path.exists(file):
        np.save(file, np.loadtxt(f"{MNIST if name == 'MNIST' else DATA / name / name}_{split}.amat.gz", np.uint8))
    return file


def binary_cases(*cases):
    """Each case starts with its data, as a public set or as (width, density), and its layers."""
    for data, hidden, *rest in chosen(*cases):
        if isinstance(data, tuple):
            name = f"{data[0]:,} at {100 * data[1]:g}%, {layers(hidden)}"
            yield name, table(min(5000, 10**8 // data[0]), *data), hidden, *rest
        elif DATA.exists():
            yield f"{data}, {hidden}", public_set(data), hidden, *rest


def twelve(width):
    return "-".join([str(width)] * 12)


def layers(hidden):
    return hidden if hidden.count("-") < 11 else f"12 x {hidden.split('-')[0]}"
