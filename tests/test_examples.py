import re
import runpy
from pathlib import Path

import pytest
import sympy

EXAMPLES = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("examples/*.py"))}


def numbers_after(label, output):
    return [float(number) for number in re.findall(rf"{label}: +(-?[\d.]+)", output)]


def columns_in(text):
    return set(re.findall(r"\bx\d+\b", text))


def columns_after(label, output):
    return columns_in(re.search(rf"{label}\s*(.*)", output)[1])


def top_formula_columns(output):
    return columns_after("formula\n", output)


def check_quickstart(output):
    before, after = numbers_after("before", output), numbers_after("after", output)
    assert before[0] < 0.99 < 0.9999 < after[0]
    assert "The front: validation" in output
    friedewald = sympy.sympify("total - hdl - exp(log_tg) / 5")
    laws = [sympy.sympify(one, rational=True) for one in re.findall(r"\nldl = (.*)", output)]
    assert len(laws) > 1
    assert friedewald in map(sympy.expand, laws)
    assert before[1] < 0.6 < 0.85 < after[1]
    epistasis = output[output.index("== Epistasis") :]
    assert top_formula_columns(epistasis) == columns_after("only", epistasis)


def check_hand_built_toolbox(output):
    assert "max_fitness" in output
    assert columns_after("Top feature:", output) == columns_after("True pair:", output)
    assert numbers_after("Test accuracy", output)[0] > 0.85


def check_custom_operators(output):
    assert re.search(r"hypot\((east, north|north, east)\)", output)
    assert numbers_after("Test accuracy", output)[0] > 0.95


def check_regression(output):
    assert top_formula_columns(output) == columns_after("Planted:", output)
    assert numbers_after("before", output)[0] < 0.1 < 0.97 < numbers_after("after", output)[0]


def check_grid_search(output):
    assert "'few__max_engineered': 2" in output
    features = output[output.index("Features:") :].splitlines()
    assert columns_after("True pair:", output) in map(columns_in, features)
    assert numbers_after("Test accuracy", output)[0] > 0.85


def check_dask_cluster(output):
    assert columns_after("Top feature:", output) == columns_after("True pair:", output)
    assert numbers_after("Test accuracy", output)[0] > 0.85


def check_m4gp(output):
    assert output.count("\n  ") > 1
    assert numbers_after("Test accuracy", output)[0] > 0.85


def check_law_with_units(output):
    (row,) = output.splitlines()[1:-1]
    assert re.fullmatch(r"pressure \* radius\*\*4 / \(length \* viscosity\) +m\*\*3/s", row)
    assert numbers_after("Coefficient", output)[0] == pytest.approx(3.14159 / 8, rel=0.01)


def check_measured_curve(output):
    assert re.match(r"pressure = \S+ \* exp\(-\S+ / \(celsius \+ \S+\)\)\n", output)
    assert numbers_after("At 120 degrees", output)[0] == pytest.approx(198.7, rel=0.01)
    assert re.findall(r"^ +([ABC]) ", output, re.M) == ["A", "B", "C"]


def check_prediction_intervals(output):
    coverage, width = numbers_after("coverage", output), numbers_after("mean width", output)
    assert len(coverage) == len(width) == 2
    assert all(0.87 < share < 0.93 for share in coverage)
    assert width[0] < width[1]  # Only the quantiles narrow where the noise is small.


def check_clinical_study(output):
    for term, log_ratio in (("age", 0.05), ('smoker == "(?:yes|no)"', 1.0)):
        low, high = map(
            float, re.search(rf"^ *\S+ +(\S+) to (\S+) .*% +{term}$", output, re.M).groups()
        )
        assert min(abs(low), abs(high)) < log_ratio < max(abs(low), abs(high))
    assert "odds ratio" in output


def check_boruta_selection(output):
    boruta, forward = re.findall(r"of 7: (.*)", output)
    assert (boruta, forward) == ("a, b, like_a", "a, b")
    assert min(map(float, re.findall(r"honest score +([\d.]+)", output))) > 0.9


def check_prune_features(output):
    assert {"b * a", "c * c"} <= set(re.search(r"Kept: (.*)", output)[1].split("; "))
    (whole,), (kept,) = numbers_after("features", output), numbers_after("kept", output)
    assert kept > max(0.95, whole - 0.01)


def check_new_survival(output):
    rows = [re.search(rf"\n{name} +(\S+).* (\d+)\n", output) for name in ("unlike", "random")]
    assert all(float(row[1]) > 0.5 and row[2] == "0" for row in rows)  # The score, and failures.
    assert "p_holm" in output


def check_resonance(output):
    assert "Vetoed: isolation\n" in output
    assert "mass(mu2, mu4)" in output[output.index("Selected:") :]
    assert numbers_after("Test AUC", output)[0] > numbers_after("true mass", output)[0] - 0.02


def check_physics_selection(output):
    kept = set(re.search(r"After the wrapper: (.*)", output)[1].split())
    assert kept - {"jet_pt", "jet_energy"} == {"isolation", "pileup", "missing_et"}
    assert len(kept) == 4
    assert "Strongest partners: isolation pileup\n" in output
    assert "Strongest stand-ins: jet_pt jet_energy\n" in output
    assert float(re.search(r"test score +([\d.]+)", output)[1]) > 0.9


def check_islands(output):
    assert len(numbers_after("saved", output)) == 3
    assert numbers_after("saved", output) == numbers_after("resumed", output)
    assert numbers_after("every island", output)[0] <= 10  # Each starts with the same 10 of 16.
    assert top_formula_columns(output) == columns_after("Planted:", output)


def check_nsga2(output):
    gains, sizes = numbers_after("gain", output), numbers_after("size", output)
    assert len(gains) > 1
    assert (gains, sizes) == (sorted(gains, reverse=True), sorted(sizes, reverse=True))
    assert "'HarmonicMeans'" in output
    assert "Top feature: x0 * x1 / (x0 + x1)" in output


CHECKS = {
    "boruta_selection": check_boruta_selection,
    "prune_features": check_prune_features,
    "new_survival": check_new_survival,
    "resonance": check_resonance,
    "physics_selection": check_physics_selection,
    "clinical_study": check_clinical_study,
    "islands": check_islands,
    "nsga2": check_nsga2,
    "prediction_intervals": check_prediction_intervals,
    "law_with_units": check_law_with_units,
    "dask_cluster": check_dask_cluster,
    "measured_curve": check_measured_curve,
    "m4gp": check_m4gp,
    "custom_operators": check_custom_operators,
    "grid_search": check_grid_search,
    "hand_built_toolbox": check_hand_built_toolbox,
    "quickstart": check_quickstart,
    "regression": check_regression,
}


@pytest.mark.usefixtures("clean_session")
@pytest.mark.parametrize("name", sorted({*EXAMPLES, *CHECKS}))
@pytest.mark.slow
def test_an_example_finds_its_result_without_warnings(name, capsys, request):
    if name == "dask_cluster":
        request.getfixturevalue("quick_workers")
    runpy.run_path(str(EXAMPLES[name]), run_name="__main__")
    CHECKS[name](capsys.readouterr().out)
