"""Optuna's TPE with Hyperband, driving `train` over the space of a search that `tune` has made.

Each trial is one run of the search's full length and of its seed. Its nine evaluations on the way
go to the pruner, which ends the process. Optuna is charged with the processor time of those
processes and of its own decisions, and not with that of watching them.

usage: optuna_search.py PROGRAM SEARCH SECONDS > trials.csv
"""

import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import time

import h5py
import optuna

EVALUATIONS = 9


def read_search(folder):
    with h5py.File(folder / "search.h5") as search:
        lines = (search.attrs["given"] + search.attrs["advised"]).decode().splitlines()
        space = dict(axis.decode().split("=") for axis in search["space"][...])
    return dict(line.split(" = ") for line in lines), space


def suggest(trial, space):
    values = {}
    for name in sorted(space):
        if name.startswith("lateral-") and values.get("lateral") == "none":
            continue
        *scale, low, high = space[name].split(":") if ":" in space[name] else (None, None)
        if low is None:
            values[name] = trial.suggest_categorical(name, space[name].split(","))
        else:
            values[name] = trial.suggest_float(name, float(low), float(high), log=bool(scale))
    return values


def follow(process, run, trial, period):
    """The processor time of the process and of the pruner, and whether the run was cut short."""
    deciding, seen = 0, 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        snapshot = run / "snapshots" / f"step-{(seen + 1) * period:013}.h5"
        if seen + 1 == EVALUATIONS or not snapshot.exists():
            time.sleep(0.01)
            continue
        seen += 1
        with h5py.File(snapshot) as file:
            value = file.attrs["latest_value"].item()
        start = time.process_time()
        trial.report(value, seen)
        prunes = trial.should_prune()
        deciding += time.process_time() - start
        if prunes:
            process.kill()
            ended = os.wait4(process.pid, 0)
            break
    return ended[2].ru_utime + ended[2].ru_stime + deciding, ended[1] != 0


def main():
    program, folder, budget = sys.argv[1], pathlib.Path(sys.argv[2]), float(sys.argv[3])
    fixed, space = read_search(folder)
    fixed.update({"seed": 999999999, "snapshot-every": fixed["eval-every"]})
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        study_name="search",  # from which Hyperband deals out its brackets
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=1),
        pruner=optuna.pruners.HyperbandPruner(1, EVALUATIONS, reduction_factor=3),
    )
    print("cpu_seconds,log_likelihood_nats")
    spent = 0
    with tempfile.TemporaryDirectory() as scratch:
        run = pathlib.Path(scratch) / "run"
        while spent < budget:
            start = time.process_time()
            trial = study.ask()
            options = [f"--{name}={value}" for name, value in (fixed | suggest(trial, space)).items()]
            spent += time.process_time() - start
            process = subprocess.Popen(
                [program, "train", "--out", run, *options],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            seconds, was_cut = follow(process, run, trial, int(fixed["eval-every"]))
            spent += seconds
            if was_cut:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                value = ""
            else:
                with h5py.File(run / "run.h5") as file:
                    value = file["results/valid"].attrs["log_likelihood_nats"].item()
                study.tell(trial, value)
            print(f"{spent:.1f},{value}", flush=True)
            shutil.rmtree(run, ignore_errors=True)


if __name__ == "__main__":
    main()
