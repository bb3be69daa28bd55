"""What a user does with a table, with no other option, by the commands and by the library."""

from statistics import median

import numpy as np
import pandas as pd
from timing import (
    BUILD,
    ONE_CORE,
    REPEATS,
    RUN,
    heading,
    keep_run,
    output,
    row,
    seconds,
    typical_seconds,
)

SIZES = ((200, 6), (20_000, 60))
ROWS = 200  # that a trained model is given, or asked for


def mixed_table(rows, columns):
    """Words, scales and measurements in turn, which follow four hidden factors."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 4)) @ rng.normal(0, 0.5, (4, columns)) + rng.normal(0, 0.5, (rows, columns))
    kinds = (
        lambda x: np.array(list("abcd"))[np.digitize(x, [-1, 0, 1])],
        lambda x: np.clip(np.round(x + 3), 1, 5).astype(int),
        lambda x: np.round(np.exp(x), 3),
    )
    return pd.DataFrame({f"c{c}": kinds[c % 3](values[:, c]) for c in range(columns)})


def times_for(rows, columns):
    """For each task, the seconds of its command and of its call."""
    table = mixed_table(rows + ROWS, columns)
    table[:rows].to_csv("table.csv", index=False)
    table[rows:].to_csv("whole.csv", index=False)
    table[rows:].mask(np.arange(ROWS * columns).reshape(ROWS, -1) % 11 == 0).to_csv("gaps.csv", index=False)
    times = {"`train`": (seconds(f"{RUN} train --data table.csv --out out"), None)}
    keep_run()
    times["`report`"] = (typical_seconds(f"{RUN} report kept"), None)
    calls = [output(f"{ONE_CORE} {BUILD}/tests/benchmarks/library_calls kept {ROWS}").split() for _ in range(REPEATS)]
    score = "recognize kept --data whole.csv --output log-likelihood"
    tasks = {
        "Score, by 100 samples": f"{score} --samples 100",
        "Score, by the default estimate": score,
        "Fill gaps": "impute kept --data gaps.csv",
        "Sample": f"sample kept --count {ROWS}",
        "Sample, given one cell": f"sample kept --count {ROWS} --given c0=a",
    }
    for (task, command), call in zip(tasks.items(), zip(*calls)):
        times[task] = (typical_seconds(f"{RUN} {command} --out result.csv"), median(map(float, call)))
    return times


def tables():
    heading("Seconds", *(f"{rows:,} x {columns}, {by}" for rows, columns in SIZES for by in ("command", "library")))
    results = [times_for(*size) for size in SIZES]
    for task in results[0]:
        row(task, *("" if spent is None else f"{spent:.2g}" for times in results for spent in times[task]))
