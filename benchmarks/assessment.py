"""Check `assess` and `predict_interval` against the truth, on generated tables. It resumes.

python benchmarks/assessment.py
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from known_truth import TRUTHS, Truth
from prediction_intervals import held
from results import FOLDER
from sklearn import metrics

from few_deap import assess

NEW_ROWS = 20_000
FAMILIES = {
    "regression": sm.families.Gaussian(),
    "classes": sm.families.Binomial(),
    "counts": sm.families.Poisson(),
}


def true_scores(truth, model, X, y):
    """Score the model on many new rows."""
    predicted = model.predict(X)
    if truth.task == "classes":
        area = metrics.roc_auc_score(y, model.decision_function(X))
        return {"accuracy": np.mean(predicted == y), "ROC AUC": area}
    if truth.task == "counts":
        return {"D²": metrics.d2_tweedie_score(y, predicted, power=1)}
    return {"R²": metrics.r2_score(y, predicted)}


def bands(truth, effects, X, y):
    """Yield each column's coverage, and its width against that of the true formula's own band."""
    design = sm.add_constant(truth.terms(X), has_constant="add") if TRUTHS[truth.name] else None
    if design is not None:
        scale = None if truth.task == "classes" else "X2"
        covariance = sm.GLM(y, design, FAMILIES[truth.task]).fit(scale=scale).cov_params()[1:, 1:]
    for name, band in effects.groupby("column"):
        moved = pd.concat([X.assign(**{name: value}) for value in band["value"]], ignore_index=True)
        effect = truth.score(moved).reshape(len(band), -1).mean(axis=1)
        effect -= effect.mean()
        inside = (band["low"] <= effect + 1e-9) & (effect - 1e-9 <= band["high"])
        width = least = None
        if np.ptp(effect) > 1e-9:
            terms = truth.terms(moved).reshape(len(band), len(X), -1).mean(axis=1)
            terms -= terms.mean(axis=0)
            own = 2 * 1.96 * np.sqrt(np.einsum("ij,jk,ik->i", terms, covariance, terms))
            width = (band["high"] - band["low"]).mean() / own.mean()
            least = 2 * 1.96 * np.sqrt(np.square(band["effect"] - effect).mean()) / own.mean()
        yield {"points": len(band), "held": int(inside.sum()), "width": width, "least": least}


def measure(truth, with_bands):
    """Fit and assess one table. The scores do not need the halves, which take most time."""
    (X, y), new, start = truth.draw(), truth.draw(NEW_ROWS, 2), time.process_time()
    model = truth.estimator().fit(X, y)
    fitted = time.process_time()
    found = assess(model, X, y, verbose=False, **{} if with_bands else {"n_repeats": 1})
    record = {"number": truth.number, "task": truth.task, "rows": len(X), "truth": truth.name}
    record["fits"] = (time.process_time() - fitted) / (fitted - start) if with_bands else None
    record["scores"] = [
        {"name": name, "true": true, **found.scores.loc[name, ["score", "low", "high"]]}
        for name, true in true_scores(truth, model, *new).items()
    ]
    record["predicted"] = None if truth.task == "classes" else held(model, *new).mean()
    return record | {"bands": list(bands(truth, found.effects, X, y)) if with_bands else []}


def score_figures(runs):
    """Sum up the errors and the intervals of some scores."""
    error = runs["score"] - runs["true"]
    return pd.Series(
        {
            "tables": len(runs),
            "error": error.mean(),
            "error on noise": error[runs["truth"] == "noise"].mean(),
            "held": runs["true"].between(runs["low"], runs["high"]).mean(),
            "width / RMS error": (runs["high"] - runs["low"]).mean() / np.sqrt((error**2).mean()),
        }
    )


def band_figures(runs):
    """Sum up some bands."""
    real = runs.dropna(subset="width")
    return pd.Series(
        {
            "held": runs["held"].sum() / runs["points"].sum(),
            "held, true columns": real["held"].sum() / (real["points"].sum() or np.nan),
            "median width / own": real["width"].median(),
            "what the effect's error needs": real["least"].median(),
        }
    )


def luck(truth):
    """Give the true formula's R² on a table, less that on new rows. No method can remove this."""
    own, new = (
        metrics.r2_score(y, truth.score(X)) for X, y in (truth.draw(), truth.draw(NEW_ROWS, 2))
    )
    return own - new


def report(records):
    """Print the tables."""
    keys, runs = ["task", "rows", "truth"], pd.DataFrame(records)
    scores, effects = (pd.json_normalize(records, part, keys) for part in ("scores", "bands"))
    tables = [
        scores.groupby(by).apply(score_figures, include_groups=False)
        for by in (["name", "rows"], "name")
    ]
    tables += [effects.groupby(["task", "rows"]).apply(band_figures), band_figures(effects)]
    tables.append(
        pd.DataFrame({name: band_figures(part) for name, part in effects.groupby("truth")}).T
    )
    tables.append(runs.groupby(["task", "rows"])["predicted"].mean().dropna())
    tables.append(runs["fits"].describe())
    print(*(table.round(3).to_string() for table in tables), sep="\n\n")
    for n_rows, numbers in runs[runs["task"] == "regression"].groupby("rows")["number"]:
        error = np.mean([luck(Truth(number)) for number in numbers])
        print(f"The true formula's own error in R², with {n_rows} rows: {error:.3f}")


def main():
    """Measure the tables that the results lack, and sum up."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=216, help="how many (%(default)s)")
    parser.add_argument("--banded", type=int, default=72, help="how many get bands (%(default)s)")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--results", type=Path, default=FOLDER / "assessment.jsonl")
    arguments = parser.parse_args()
    if arguments.banded < 1:
        parser.error("--banded must be 1 or more")
    arguments.results.parent.mkdir(exist_ok=True)
    numbers = range(arguments.first, arguments.first + arguments.tables)
    with arguments.results.open("a+") as file:
        file.seek(0)
        done = {record["number"]: record for record in map(json.loads, file)}
        for number in (number for number in numbers if number not in done):
            done[number] = measure(Truth(number), number - arguments.first < arguments.banded)
            print(json.dumps(done[number]), file=file, flush=True)
    report([done[number] for number in numbers])


if __name__ == "__main__":
    main()
