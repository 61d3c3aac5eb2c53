"""Price diamonds under the gamma loss, with and without monotone grades.

python benchmarks/monotony.py DATA/applied
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from suites import applied_tables

from few_deap import FEWRegressor

GRADES = {
    "cut": ["Fair", "Good", "Very Good", "Premium", "Ideal"],
    "color": ["J", "I", "H", "G", "F", "E", "D"],
    "clarity": ["I1", "SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF"],
}
ORDERED = {name: pd.CategoricalDtype(levels, ordered=True) for name, levels in GRADES.items()}


def count_reversals(model, X: pd.DataFrame) -> int:
    """Count the rows that get cheaper with some step up in some grade."""
    cheaper = np.zeros(len(X), dtype=bool)
    for name, levels in GRADES.items():
        prices = np.log([model.predict(X.assign(**{name: level})) for level in levels])
        cheaper |= (np.diff(prices, axis=0) < -1e-12).any(axis=0)
    return int(cheaper.sum())


def main(arguments=None):
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the applied tables")
    parser.add_argument("--seeds", type=int, default=3, help="how many splits (%(default)s)")
    args = parser.parse_args(arguments)
    (table,) = (one for one in applied_tables(args.folder) if one.name == "diamonds")
    for seed in range(args.seeds):
        split = table.split(seed)
        for label, directions in ("monotone", dict.fromkeys(GRADES, 1)), ("free", None):
            model = FEWRegressor(loss="gamma", monotonic_cst=directions, random_state=seed)
            model.fit(split.X_train.astype(ORDERED), split.y_train)
            print(
                f"seed {seed}, {label}: R2 {table.score(model, split):.4f}, "
                f"{len(model.features_)} terms, {count_reversals(model, split.X_test)} of "
                f"{len(split.X_test)} test rows get cheaper",
                flush=True,
            )


if __name__ == "__main__":
    main()
