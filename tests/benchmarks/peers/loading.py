"""From a file to rows that are ready for training, with NumPy and pandas.

usage: loading.py FILE {helmholtz,energy}
Binary rows are checked, split at random and averaged. Real ones are split and whitened.
"""

import sys

import numpy as np
import pandas as pd
from stopwatch import serve

path, model = sys.argv[1:]


def load():
    if path.endswith(".npy"):
        rows = np.load(path)
    else:
        kind = np.float32 if model == "energy" else np.uint8
        rows = pd.read_csv(path, header=None, sep="," if path.endswith(".csv") else " ", dtype=kind).to_numpy()
    assert np.isfinite(rows).all() if model == "energy" else rows.max() <= 1
    order = np.random.default_rng(0).permutation(len(rows))
    valid, train = rows[order[: len(rows) // 10]], rows[order[len(rows) // 10 :]]
    mean = train.mean(0, np.float64).astype("f")
    if model != "energy":
        return valid, train, mean
    train -= mean
    variances, axes = np.linalg.eigh(np.cov(train, rowvar=False))
    matrix = (axes / np.sqrt(variances)).astype("f")
    return (valid - mean) @ matrix, train @ matrix


serve({"loads": (1, load)})
