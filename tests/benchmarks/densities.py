"""The default energy model against scikit-learn's Gaussian mixtures, by test log-likelihood.

Each table is split 70 / 15 / 15. Rounded columns get uniform noise here, so that both sides see the
same numbers. The mixture's size, from 1 to 16, is chosen on the validation rows.
"""

import json

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.mixture import GaussianMixture
from timing import DATA, ONE_CORE, PROGRAM, heading, output, row, seconds


def tables(rng):
    def spread(rows):
        rows = np.asarray(rows, float)
        steps = [np.median(np.diff(np.unique(column))) for column in rows.T]
        return rows + (rng.random(rows.shape) - 0.5) * steps

    def cluster():
        return rng.normal(0, 4, 6) + rng.normal(size=(1000, 6)) @ rng.normal(0, 0.6, (6, 6))

    yield "Gaussian", rng.normal(size=(2000, 10)) @ rng.normal(size=(10, 10))
    yield "Mixed Laplace", rng.laplace(size=(4000, 6)) @ rng.normal(size=(6, 6))
    yield "Four round clusters", rng.normal(0, 5, (4, 6))[rng.integers(4, size=4000)] + rng.normal(0, 2, (4000, 6))
    yield "Four thin clusters", np.concatenate([cluster() for _ in range(4)])
    yield "Breast cancer", datasets.load_breast_cancer().data
    yield "Diabetes", spread(datasets.load_diabetes(scaled=False).data)
    if not DATA.exists():
        return
    yield "White wine", spread(pd.read_csv(DATA / "tables/whitewines.csv").iloc[:, :11].drop_duplicates())
    yield "Optdigits", (digits := pd.read_csv(DATA / "optdigits/optdigits.tra.gz").values[:, :64]) + rng.random(digits.shape)
    yield "Penguins", spread(pd.read_csv(DATA / "tables/penguins.csv").filter(regex="_mm|_g").dropna())
    yield "Personality items", spread(pd.read_csv(DATA / "tables/bfi.csv").filter(regex=r"^[ACENO]\d$").dropna())


def gaussians(train, valid, test):
    """The test figures of one Gaussian, and of the best mixture."""
    mean, scale = train.mean(0), train.std(0)
    train, valid, test = ((rows - mean) / scale for rows in (train, valid, test))
    mixtures = [GaussianMixture(parts, random_state=0).fit(train) for parts in range(1, 17)]
    best = max(mixtures, key=lambda mixture: mixture.score(valid))
    return [mixture.score(test) - np.log(scale).sum() for mixture in (mixtures[0], best)]


def densities():
    heading("Table", "Rows x columns", "One Gaussian", "Best mixture", "Energy model", "Seconds")
    rng = np.random.default_rng(2027)
    for name, rows in tables(rng):
        splits = np.split(rng.permutation(rows), [int(0.7 * len(rows)), int(0.85 * len(rows))])
        for split, file in zip(splits, ("train", "valid", "test")):
            np.save(file, split)
        spent = seconds(f"{ONE_CORE} {PROGRAM} train --model energy --data train.npy --valid valid.npy --out out")
        ours = json.loads(output(f"{PROGRAM} evaluate out --data test.npy --format json"))["log_likelihood_of_raw_data_nats"]
        figures = [f"{figure:.2f}" if figure else "not converged" for figure in (*gaussians(*splits), ours)]
        row(name, f"{len(rows):,} x {rows.shape[1]}", *figures, f"{spent:.0f}")
