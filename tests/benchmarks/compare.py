"""Prints the tables of docs/speed.md, and on request some of other pages. See `run`."""

import os
import sys
import tempfile

from commands import codec, loading, ranks, studies
from densities import densities
from energy import chains, score_matching
from machine import likelihood, minibatch, online, variants
from tables import tables
from timing import AVX2, BUILD, DATA, HERE, ONE_CORE, RUN, heading, output, row


def imputation():
    print(output(f"{ONE_CORE} {sys.executable} {HERE}/imputation.py {BUILD} {DATA}/tables"))


def patch_mixture():
    """A mixture of 32 Gaussians on the patches of `patches-likelihood`. It takes a quarter of an hour."""
    output(f"{RUN} train patches --data {DATA}/photographs --steps 1 --out patches")
    output(f"{BUILD}/tests/benchmarks/model_space patches train.npy valid.npy")
    heading("Processor seconds", "Held-out log-likelihood")
    for line in output(f"{ONE_CORE} {sys.executable} {HERE}/peers/mixture.py train.npy valid.npy 32").splitlines():
        row(*line.split())


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    if AVX2:
        os.environ.update(HELMHOLTZ_INSTRUCTION_SET="avx2", OPENBLAS_CORETYPE="Haswell")
    parts = [likelihood, online, minibatch, variants, score_matching, chains, tables, loading, studies, codec, ranks]
    by_name = {part.__name__: part for part in [*parts, densities, imputation, patch_mixture]}
    asked = [by_name[name] for name in sys.argv[2:] if name != "--avx2"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in asked or parts:
            part()
