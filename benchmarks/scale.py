"""Measure how a fit grows with the table, on generated problems.

python benchmarks/scale.py rows      # time and peak memory, 10,000 to 1,000,000 rows
python benchmarks/scale.py columns   # one pair among 10,000 genotype columns
python benchmarks/scale.py growth    # ten times the columns, or the levels of `by`
python benchmarks/scale.py jobs      # two workers against one thread; needs two idle cores
python benchmarks/scale.py tiles     # one tile's time, and an estimate for a cluster
python benchmarks/scale.py cost      # a generation of the published method, with a plot
"""

import math
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from command import Commands
from matplotlib import pyplot as plt
from plots import save
from results import FOLDER, show
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from timing import cpu_time, side_by_side, stopwatch

from few_deap import FEWClassifier, FEWRegressor, assess, compare, eaFEW, make_toolbox
from few_deap.datasets import make_epistasis, make_planted
from few_deap.feature_selection import SubsetSelector
from few_deap.guided.emitters.tiles import TILE_ROWS, score_tile, strongest_pairs
from few_deap.parallel import one_thread

#: A genotype column enters the pair screen as this many contrasts.
CONTRASTS = 2


def peak_megabytes():
    """Give the most memory that this process has held."""
    if (status := Path("/proc/self/status")).exists():  # ru_maxrss would count the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def in_new_process(function, *arguments):
    """Call a function where no earlier work has raised the peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fit_tall(n_rows, n_columns, search, classification):
    """Fit a planted ratio, or whether it is above its median."""
    X, y, truth = make_planted("ratio", n_rows, n_columns, random_state=0)
    model = (FEWClassifier if classification else FEWRegressor)(search=search, random_state=0)
    with one_thread(), stopwatch() as times:
        model.fit(X, y > np.median(y) if classification else y)
    table, peak = X.size * 8 / 1e6, peak_megabytes()
    found = set(truth) in map(set, model.features_["inputs"])
    return {**times, "found": found, "peak MB": peak, "peak / table": peak / table}


def rows(args):
    """Fit tables ten times as long as each other. The peak includes the table and Python."""
    sizes = [args.first * 10**step for step in range(args.steps)]
    for name, classification in {"Regression": False, "Classification": True}.items():
        fits = [
            in_new_process(fit_tall, n, args.columns, args.search, classification) for n in sizes
        ]
        table = pd.DataFrame(fits, index=sizes)
        table["growth"] = table["seconds"] / table["seconds"].shift()
        show(table, f"{name}, by rows, with {args.columns} columns")


def fit_wide(n_rows, n_columns):
    """Fit an interacting pair, and then time one matrix product of the table with itself."""
    X, y, pair = make_epistasis(n_rows, n_columns, random_state=0)
    with one_thread():
        with stopwatch() as times:
            model = FEWClassifier(random_state=0).fit(X, y)
        peak, left = peak_megabytes(), X.to_numpy(dtype=np.float32).T
        product = side_by_side({"product": partial(np.matmul, left, left.T.copy())}, 1)["product"]
    found = set(pair) in map(set, model.features_["inputs"])
    ratio = times["seconds"] / product
    return {**times, "found": found, "peak MB": peak, "product s": product, "fit / product": ratio}


def columns(args):
    """Find one interacting pair in a wide table of genotypes."""
    fit = in_new_process(fit_wide, args.rows, args.columns)
    show(pd.DataFrame([fit], index=[f"{args.rows} x {args.columns}"]), "One pair")


def fit_levels(n_levels, form):
    """Fit a saturation whose height differs by level, on 12 rows of each."""
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(n_levels), 12)
    X = pd.DataFrame({"x": rng.uniform(0.1, 10, len(level)), "site": [f"s{at}" for at in level]})
    y = rng.uniform(5, 15, n_levels)[level] * X.x / (2 + X.x) + rng.normal(0, 0.2, len(level))
    return traced(FEWRegressor(form=form, by="site", random_state=0), X, y)


def fit_columns(n_columns):
    """Fit a planted ratio on 1,000 rows."""
    X, y, _ = make_planted("ratio", 1000, n_columns, noise=0.3, random_state=0)
    return traced(FEWRegressor(random_state=0), X, y)


def traced(model, X, y):
    """Give a fit's time, and the memory that it adds to the process's peak."""
    before = peak_megabytes()
    with one_thread(), stopwatch() as times:
        model.fit(X, y)
    return {"seconds": times["seconds"], "added MB": peak_megabytes() - before}


def growth(args):
    """Fit ten times the columns, and ten times the levels of `by`."""
    sweeps = {
        "Columns": (fit_columns, [10, 100, 1000]),
        "Levels, searched": (partial(fit_levels, form=None), [2, 20, 200]),
        "Levels, with a form": (partial(fit_levels, form="{V} * x / ({K} + x)"), [2, 20, 200]),
    }
    for name, (fit, sizes) in sweeps.items():
        sizes = sizes[: args.steps]
        table = pd.DataFrame([in_new_process(fit, size) for size in sizes], index=sizes)
        show(table.join((table / table.shift()).add_suffix(", growth")), name)


def screen_inputs(n_columns, n_rows):
    """Make contrasts and a residual. The screen's time does not depend on their values."""
    rng = np.random.default_rng(0)
    contrasts = rng.standard_normal((n_columns, CONTRASTS, n_rows), dtype=np.float32)
    return contrasts, rng.standard_normal((1, n_rows), dtype=np.float32) / math.sqrt(n_rows)


def jobs(args):
    """Compare wall times on each kind of work that splits, with the workers already started."""
    X, y, _ = make_epistasis(args.rows, 20, random_state=0)
    wide = make_epistasis(args.rows, args.columns, random_state=0)[:2]
    screened = screen_inputs(args.columns, args.rows)
    short = make_planted("product", 200, 6, noise=1, random_state=0)[:2]
    forest = RandomForestClassifier(random_state=0)
    few = partial(FEWClassifier, random_state=0)
    work = {
        "pair screen": lambda n: strongest_pairs(*screened, None, n),
        "assess": lambda n: assess(FEWRegressor(random_state=0), *short, n_jobs=n, verbose=False),
        "compare": lambda n: compare(
            {"default": {}}, {"a": short}, seeds=8, n_jobs=n, verbose=False
        ),
        "whole wide fit": lambda n: few(n_jobs=n).fit(*wide),
        "folds": lambda n: few(forest, search="paper", generations=2, cv=4, n_jobs=n).fit(X, y),
        "auto": lambda n: few("auto", n_jobs=n).fit(X, y),
        "subset scores": lambda n: SubsetSelector(forest, n_jobs=n, random_state=0).fit(
            X.iloc[:, :4], y
        ),
    }
    work["compare"](args.workers)
    table = {}
    for name, call in work.items():
        sides = {"one thread": partial(call, 1), "workers": partial(call, args.workers)}
        table[name] = times = side_by_side(sides, args.repeats, "wall_seconds")
        times["times as fast"] = times["one thread"] / times["workers"]
    show(pd.DataFrame(table).T, f"Wall seconds, {args.workers} workers")


def tiles(args):
    """Time one tile of the pair screen, and multiply up to a table too wide for one machine."""
    step = TILE_ROWS // CONTRASTS
    tile = partial(score_tile, *screen_inputs(2 * step, args.rows), None, 0, step, step)
    seconds = side_by_side({"tile": tile}, args.repeats)["tile"]
    count = math.comb(math.ceil(args.columns / step) + 1, 2)
    print(f"A tile of {step} x {step} columns and {args.rows} rows takes {seconds:.4f} s.")
    print(f"{args.columns:,} columns: {count:,} tiles, {count * seconds / 3600:.2f} core-hours.")
    print(f"Each worker holds {args.columns * CONTRASTS * args.rows * 4 / 1e9:.1f} GB.")
    for cores in (16, 64, 256):
        print(f"On {cores} cores, at best: {count * seconds / cores / 60:.1f} minutes.")


def generation_time(generations, seed, rows, columns, population):
    """Give the CPU seconds of a generation, after the baseline and the first population."""
    X, y, _ = make_planted("product", rows, columns, random_state=seed)
    learner = LogisticRegression()
    toolbox = make_toolbox(X, y > 0, learner, search="paper", random_state=seed)
    stamps = []
    first = toolbox.population(n=population)
    eaFEW(first, toolbox, generations, callback=lambda *_: stamps.append(cpu_time()))
    return np.diff(stamps).mean()


def cost(args):
    """Check that a generation is flat in columns, linear in rows and quadratic in population."""
    centre = {"columns": 20, "rows": 1000, "population": 50}
    sweeps = {  # The values, and the published exponent.
        "columns": ([10, 100, 1000, 5000], 0),
        "rows": ([250, 1000, 4000, 16_000, 64_000], 1),
        "population": ([12, 25, 50, 100, 200, 400, 800], 2),
    }
    figure, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True, layout="constrained")
    for axis, (name, (values, claim)) in zip(axes, sweeps.items(), strict=True):
        values = np.array(values[: args.points])
        runs = [
            [generation_time(args.generations, seed, **centre | {name: int(v)}) for v in values]
            for seed in range(args.seeds)
        ]
        times = 1000 * np.median(runs, axis=0)
        slope = np.polyfit(np.log(values), np.log(times), 1)[0]
        last = np.log(times[-1] / times[-2]) / np.log(values[-1] / values[-2])
        title = f"Exponent {slope:.2f}, last step {last:.2f}, published {claim}"
        show(pd.DataFrame({name: values, "ms": times}).set_index(name).T, title)
        claimed = times[-1] * (values / values[-1]) ** claim
        axis.loglog(values, times, "o-", label=f"measured: exponent {slope:.2f}")
        axis.loglog(values, claimed, "--", color="grey", label=f"published: {claim}")
        axis.set_xlabel(name)
        axis.legend(loc="upper left", fontsize="small")
    axes[0].set(ylabel="CPU ms a generation", ylim=(3, None))
    save(figure, args.plot)


def main(arguments=None):
    """Run the command."""
    commands = Commands(__doc__)
    add = commands.add(rows, first=10_000, steps=3, columns=50)
    add("--search", default="guided", choices=["guided", "paper"])
    commands.add(columns, rows=2000, columns=10_000)
    commands.add(growth, steps=3)
    commands.add(jobs, rows=2000, columns=6000, workers=2, repeats=3)
    commands.add(tiles, rows=2000, columns=500_000, repeats=15)
    add = commands.add(cost, generations=5, seeds=3, points=7)
    add("--plot", type=Path, default=FOLDER / "cost.png")
    commands.run(arguments)


if __name__ == "__main__":
    main()
