"""Fills hidden cells of real tables with helmholtz's defaults and with scikit-learn's forests.

    imputation.py BUILD TABLES [MASK_SEED]

A fifth of the known cells are hidden at random, and both sides see the whole table with its gaps.
Columns of words are scored by the share that is wrong. The others are scored by their RMS error, in
standard deviations, after both sides' values have been rounded as the column is. Coverage is that of
the central 90% of 39 draws, over the real columns. Times are processor time on one core.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import h5py
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

TABLES = {
    "penguins.csv": [],
    "bfi.csv": ["Unnamed: 0", "X"],
    "whitewines.csv": [],
    "agaricus-lepiota.data": [],
}
DRAWS = 39  # so that the second and the last but one hold 90% between them
FIRST_CODE = 1e6


class Forest(BaseEstimator):
    """IterativeImputer takes one estimator, which knows a column of categories by its large codes."""

    def fit(self, inputs, targets):
        kind = RandomForestClassifier if targets.min() >= FIRST_CODE else RandomForestRegressor
        self.forest_ = kind(50, random_state=0).fit(inputs, targets)
        return self

    def predict(self, inputs):
        return self.forest_.predict(inputs)


def hide_cells(path, seed):
    table = pd.read_csv(path, na_values="?").drop(columns=TABLES[path.name])
    hidden = (np.random.default_rng(seed).random(table.shape) < 0.2) & table.notna()
    return table, hidden


def words_of(table):
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def fill_by_forest(gappy):
    start = time.process_time()
    coded = gappy.copy()
    labels = {}
    for name in words_of(gappy):
        codes, labels[name] = pd.factorize(gappy[name])
        coded[name] = np.where(codes < 0, np.nan, codes + FIRST_CODE)
    imputer = IterativeImputer(Forest(), tol=0, initial_strategy="median", random_state=0)
    with warnings.catch_warnings(action="ignore"):
        filled = pd.DataFrame(imputer.fit_transform(coded), columns=gappy.columns)
    for name, names in labels.items():
        filled[name] = names[(filled[name] - FIRST_CODE).astype(int)]
    return filled, time.process_time() - start


def fill_by_helmholtz(program, gappy, options=(), draws=True):
    """The best guesses, the seconds to train and make them, and the draws of the real columns."""

    def run(*words):
        subprocess.run([program, *map(str, words)], check=True, capture_output=True, cwd=folder)

    def seconds():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gappy.to_csv(folder / "gappy.csv", index=False, na_rep="NA")
        start = seconds()
        run("train", "--data", "gappy.csv", *options, "--out", "run")
        run("impute", "run", "--data", "gappy.csv", "--out", "filled.csv")
        spent = seconds() - start
        with h5py.File(folder / "run/run.h5") as file:
            real = gappy.columns[file["data/coding/kind"].asstr()[...] == "real"]
        drawn = None
        if draws and len(real) > 0:
            run("impute", "run", "--data", "gappy.csv", "--draws", DRAWS, "--out", "draws.csv")
            drawn = pd.read_csv(folder / "draws.csv")[real]
        return pd.read_csv(folder / "filled.csv"), spent, drawn


def errors(table, hidden, filled):
    wrong, squares = [], []
    for name in table:
        truth, guess = table[name][hidden[name]], filled[name][hidden[name]]
        if name in words_of(table):
            wrong.extend(truth != guess)
        else:
            whole = (table[name].dropna() % 1 == 0).all()
            squares.extend((((guess.round() if whole else guess) - truth) / table[name].std()) ** 2)
    return np.mean(wrong) if wrong else np.nan, np.sqrt(np.mean(squares)) if squares else np.nan


def coverage(table, hidden, drawn):
    if drawn is None:
        return np.nan
    ordered = np.sort(drawn.to_numpy().reshape(DRAWS, len(table), -1), axis=0)
    truth = table[drawn.columns].to_numpy()
    return ((ordered[1] <= truth) & (truth <= ordered[-2]))[hidden[drawn.columns]].mean()


def main():
    program = Path(sys.argv[1]).resolve() / "helmholtz"
    seed = int(sys.argv[3]) if len(sys.argv) > 3 else 2
    print("| Table | Wrong | Forest | RMS error | Forest | Seconds | Forest | Coverage |")
    for name in TABLES:
        table, hidden = hide_cells(Path(sys.argv[2]) / name, seed)
        ours, our_time, drawn = fill_by_helmholtz(program, table.mask(hidden))
        theirs, their_time = fill_by_forest(table.mask(hidden))
        pairs = zip(errors(table, hidden, ours), errors(table, hidden, theirs), strict=True)
        cells = [f"{value:.3f}" for pair in pairs for value in pair]
        cells += [f"{our_time:.1f}", f"{their_time:.1f}", f"{coverage(table, hidden, drawn):.3f}"]
        print("|", name, "|", " | ".join(cells).replace("nan", ""), "|", flush=True)


if __name__ == "__main__":
    main()
