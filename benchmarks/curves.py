"""Compare the fitted formula with the one that its field accepts, on measured curves.

python benchmarks/curves.py measured DATA/curves
python benchmarks/curves.py forms DATA/curves
python benchmarks/curves.py laws
python benchmarks/curves.py coverage

`measured` uses only names of the earlier releases, so it also measures those.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import other_laws
import pandas as pd
import results
import suites
import sympy
from command import Commands
from scipy.optimize import least_squares
from sklearn.metrics import r2_score
from timing import stopwatch

from few_deap import FEWRegressor

_CONSTANT = re.compile(r"\bb(\d+)\b")
_PLAIN = (0, 0.5, 1, 2, 3)
_KINKS = (sympy.Max, sympy.Min, sympy.Abs, sympy.Piecewise, sympy.core.relational.Relational)
#: Forms for the intervals, each with its true constants and the range of x.
_GENERATED = {
    "{a} * x / ({b} + x)": ((200, 0.8), (0.1, 6)),
    "{a} + {b} * exp(-{c} * x)": ((20, 80, 0.4), (0, 12)),
    "{a} / (1 + exp(-(x - {b}) / {c}))": ((70, 40, 9), (5, 80)),
    "{a} * exp(-0.5 * ((x - {b}) / {c})**2)": ((3, 6, 0.9), (2, 10)),
}


@dataclass(frozen=True)
class Curve:
    """A table of measurements, and the model that its field accepts."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    accepted: str
    constants: Sequence[float]
    scale: str

    def expression(self, constants: Sequence) -> sympy.Expr:
        """Read the accepted formula, with these numbers or symbols as its constants."""
        names = {f"b{at}": value for at, value in enumerate(constants, 1)}
        return sympy.parse_expr(self.accepted, names | {x: sympy.Symbol(x) for x in self.X})

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """Give the errors on the field's scale."""
        if self.scale == "log":
            return np.log(self.y.to_numpy()) - np.log(np.maximum(predicted, 1e-300))
        return self.y.to_numpy() - predicted

    def accepted_errors(self, fitted_on: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Fit the accepted formula on some rows, and give its errors on all."""
        symbols = sympy.symbols(f"b1:{len(self.constants) + 1}")
        columns = [sympy.Symbol(name) for name in self.X]
        function = sympy.lambdify([symbols, columns], self.expression(symbols))

        def errors(constants: np.ndarray) -> np.ndarray:
            return self.errors(function(constants, self.X.to_numpy(float).T))

        with np.errstate(all="ignore"):
            fit = least_squares(
                lambda b: errors(b)[fitted_on], self.constants, x_scale="jac", max_nfev=2000
            )
            return errors(fit.x)


def read_curves(folder: Path, names: Sequence[str] = ()) -> list[Curve]:
    """Read the curves of a folder that has a tables.csv: those named, or all."""
    curves = []
    for row in pd.read_csv(folder / "tables.csv").itertuples():
        if row.name in names or not names:
            X = pd.read_csv(folder / f"{row.name}.csv")
            y, constants = X.pop(row.target), json.loads(row.constants)
            curves.append(Curve(row.name, X, y, row.accepted, constants, row.scale))
    return curves


def measured(args) -> None:
    """Fit each curve at the defaults: on all rows, and without the highest fifth."""
    records = {}
    for curve in read_curves(args.folder, args.tables):
        with stopwatch() as times:
            model = FEWRegressor(random_state=0).fit(curve.X, curve.y)
        record = _match(curve, model) | {"seconds": times["seconds"]}
        inner, record["beyond"] = _beyond(curve)
        record["safe"] = record["matched"] and record["beyond"] <= 2
        records[curve.name] = record
        print(f"{curve.name}: {model.equation()}\n  inner rows: {inner.equation()}", flush=True)
    frame = pd.DataFrame.from_dict(records, orient="index")
    results.show(frame)
    print(
        f"Matched {frame['matched'].sum()} of {len(frame)}, {frame['safe'].sum()} of them safe. "
        f"Error beyond the rows {np.exp(np.log(frame['beyond']).mean()):.2f}. "
        f"Median time {frame['seconds'].median():.2f} s."
    )


def _match(curve: Curve, model: FEWRegressor) -> dict:
    found, n_rows = model.equation("sympy"), len(curve.y)
    accepted = curve.expression(sympy.symbols(f"b1:{len(curve.constants) + 1}"))
    numbers = [x for x in found.atoms(sympy.Number) if abs(float(x)) not in _PLAIN]
    ratio = _squares(curve.errors(model.predict(curve.X))) / _squares(curve.accepted_errors())
    excess = n_rows * np.log(ratio) + np.log(n_rows) * (len(numbers) - len(curve.constants))
    operations = int(sympy.count_ops(found) - sympy.count_ops(accepted))
    matched = excess <= 6 and operations <= 3 and not found.has(*_KINKS)
    return {"matched": bool(matched), "excess": excess, "operations": operations}


def _beyond(curve: Curve) -> tuple[FEWRegressor, float]:
    first = curve.X.iloc[:, 0]
    inner = (first <= first.quantile(0.8, interpolation="lower")).to_numpy()
    model = FEWRegressor(random_state=0).fit(curve.X[inner], curve.y[inner])
    least = (~inner).mean() * _squares(curve.accepted_errors())
    accepted = max(_squares(curve.accepted_errors(inner)[~inner]), least)
    ratio = _squares(curve.errors(model.predict(curve.X))[~inner]) / accepted
    return model, float(np.clip(np.sqrt(ratio), 0.1, 100))


def _squares(errors: np.ndarray) -> float:
    return float(errors @ errors)


def forms(args) -> None:
    """Give each accepted formula as `form=`, with no starting values."""
    records = {}
    for curve in read_curves(args.folder, args.tables):
        noise = "proportional" if curve.scale == "log" else "additive"
        model = FEWRegressor(form=_CONSTANT.sub(r"{b\1}", curve.accepted), noise=noise)
        try:
            with stopwatch() as times:
                model.set_params(random_state=args.seed).fit(curve.X, curve.y)
            errors = curve.errors(model.predict(curve.X))
            ratio = _squares(errors) / _squares(curve.accepted_errors())
        except ValueError as error:
            ratio = np.inf
            print(f"{curve.name}: {error}")
        records[curve.name] = {"RSS ratio": ratio, "seconds": times["seconds"]}
    results.show(frame := pd.DataFrame(records).T)
    print(f"Within 0.1%: {(frame['RSS ratio'] <= 1.001).sum()} of {len(frame)}")


def laws(args) -> None:
    """Fit the laws of other fields on 60 noisy rows, and test them on wider ranges."""
    groups = {"tuning": other_laws.TUNING, "held_out": other_laws.HELD_OUT}
    records = []
    for group in args.groups:
        for law in (law for law in groups[group] if type(law) is suites.Law):
            for seed in range(args.seeds):
                records.append({"group": group, "law": law.name, **_extrapolate(law, seed)})
    frame = pd.DataFrame(records)
    results.show(frame.groupby(["group", "law"], sort=False).mean())
    results.show(frame.groupby("group")["passed"].agg(["sum", "count"]))


def _extrapolate(law: suites.Law, seed: int) -> dict:
    spare = {"spare_1": (1, 10), "spare_2": (1, 10)}
    law = replace(law, ranges={**law.ranges, **spare})
    wider = {x: (low, high + 0.4 * (high - low)) for x, (low, high) in law.ranges.items()}
    X, y = law.rows(60, seed)
    noisy = y * (1 + 0.03 * np.random.default_rng([seed, 1]).normal(size=len(y)))
    with stopwatch() as times:
        model = FEWRegressor(random_state=seed).fit(X, noisy)
    new, truth = replace(law, ranges=wider).rows(2000, 10_000)
    score = r2_score(truth, model.predict(new))
    sizes = [suites.size(form) for form in (model.equation("sympy"), law.expression())]
    print(f"{law.name}: {score:.3f} {model.equation()}", flush=True)
    passed = score >= 0.98 and sizes[0] <= 2 * sizes[1]
    return {"passed": passed, "R²": score, "size": sizes[0] / sizes[1], "seconds": times["seconds"]}


def coverage(args) -> None:
    """Count how often the 95% intervals of a form hold the truth, on 30 generated rows."""
    records = {}
    for form, (truth, span) in _GENERATED.items():
        law = suites.Law("", form.format(**dict(zip("abc", truth, strict=False))), {"x": span})
        held = []
        for seed in range(args.count):
            X, y = law.rows(30, seed, noise=0.05)
            found = FEWRegressor(form=form, random_state=0).fit(X, y).constants_
            found = found.sort_values("name")
            held += ((found["low"] <= list(truth)) & (found["high"] >= list(truth))).tolist()
        records[form] = {"held": np.mean(held)}
    results.show(pd.DataFrame(records).T)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    for function in (measured, forms):
        add = commands.add(function)
        add("folder", type=Path, help="holds tables.csv, and each table as NAME.csv")
        add("--tables", nargs="+", default=(), metavar="NAME", help="default: all")
    add("--seed", type=int, default=0)
    add = commands.add(laws, seeds=1)
    add("--groups", nargs="+", choices=["tuning", "held_out"], default=["tuning", "held_out"])
    commands.add(coverage, count=250)
    commands.run(arguments)


if __name__ == "__main__":
    main()
