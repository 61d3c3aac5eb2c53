import sys

import numpy as np
import pandas as pd
import pint
import pytest
from click.testing import CliRunner

from few_deap import FEWClassifier, FEWRegressor, gp, load
from few_deap.cli import main
from few_deap.data import unit_names
from few_deap.gp.operators import EVERY_BUILTIN
from few_deap.gp.trees import from_tree

UNITS = {"x": "m", "d": "m", "c": "cm", "t": "s", "v": "m/s", "n": "Dimensionless", "a": "degree"}
COLUMNS = [*map(gp.Column, [*UNITS, "free"]), gp.Column("on", kind="flag")]
OWN = [
    gp.Operator("hypot", np.hypot, (float, float), float, units="same"),
    gp.Operator("cosh", np.cosh, (float,), float),
]


def term(formula):
    pset = gp.make_pset(COLUMNS, output_type="mixed", operators=[*EVERY_BUILTIN, *OWN])
    return from_tree(gp.parse(formula, pset), pset)


@pytest.fixture(scope="module")
def units():
    return unit_names.read_units(UNITS, "m", COLUMNS)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(1, 5, (200, 3)), columns=["x", "t", "v"])


@pytest.mark.parametrize(
    ("formula", "unit", "n_absorbing"),
    [
        ("x - v * t", "m", 0),
        ("x / t**2", "m/s**2", 0),
        ("sqrt(x * d) * on", "m", 0),
        ("x**1.5", "m**1.5", 0),
        ("x / c", "m/cm", 0),
        ("x + 0.01 * c", "m", 0),
        ("max(t - 3, 0)", "s", 0),
        ("x / (x + 6)", "dimensionless", 0),
        ("x > v * t", "dimensionless", 0),
        ("x * sin(n)", "m", 0),
        ("sin(0.0175 * a)", "dimensionless", 0),
        ("x * exp(-0.3 * t)", "m", 1),
        ("2**t", "dimensionless", 1),
        ("sin(2 * x - 3 * t)", "dimensionless", 2),
        ("log(x)", "dimensionless", 1),
        ("hypot(x, d)", "m", 0),
        ("x + free", "m", 0),
        ("x * free + t", "s", 0),
        ("x * free", None, 0),
    ],
)
def test_a_sound_term_has_its_unit(units, formula, unit, n_absorbing):
    assert units.of_term(term(formula)).n_absorbing == n_absorbing
    assert units.text(term(formula)) == unit


@pytest.mark.parametrize(
    "formula",
    [
        *("x + t", "x + 2 * t", "x > t", "min(x, v)", "x + c", "x > c", "x + on", "n * (x - t)"),
        *("sin(t)", "exp(-t)", "sin(a)", "exp(x / c)", "t * log(x)", "x**t", "sin(x + 2)"),
        *("hypot(x, t)", "cosh(x)", "x + free + t"),
    ],
)
def test_an_unsound_term_is_refused(units, formula):
    assert units.of_term(term(formula)) is None


@pytest.mark.parametrize(
    "formula",
    ["x - d", "x + c", "x - c", "(x - d) * v", "x - t", "x + d", "x / d", "x * v", "c - x", "x**2"],
)
def test_a_temperature_has_the_unit_that_pint_computes_or_none(formula):
    stated = {"x": "degC", "d": "degC", "c": "delta_degC", "t": "K", "v": "m/s"}
    written = unit_names.read_units(stated, None, COLUMNS).text(term(formula))
    x, d, c, t, v = (pint.Quantity(2.0, unit) for unit in stated.values())
    sound = {"x - d": x - d, "x + c": x + c, "x - c": x - c, "(x - d) * v": (x - d) * v}
    assert (x - t).magnitude != 0  # Pint converts, and a formula cannot.
    assert (written and pint.Unit(written)) == (sound[formula].units if formula in sound else None)


@pytest.mark.parametrize("formula", ["v / (x + 273.15)", "exp(0.07 * x)", "max(x, 5)", "x > 20"])
def test_a_constant_may_shift_or_scale_a_temperature(formula):
    units = unit_names.read_units({"x": "degC", "v": "m/s"}, None, COLUMNS)
    assert units.text(term(formula)) is not None


@pytest.mark.parametrize("unit", ["kilotonne", "millicandela", "percent", "micrometer", "degF"])
def test_pint_reads_a_written_unit_as_the_stated_one(unit):
    written = unit_names.read_units({"x": unit}, None, COLUMNS).text(term("x"))
    assert pint.Unit(written) == pint.Unit(unit)


@pytest.mark.parametrize("stated", [{}, {"lap": "s"}, {"lap": "hour"}])
def test_a_duration_has_the_unit_in_which_it_is_read(table, stated):
    X = pd.DataFrame({"way": table.x, "lap": pd.to_timedelta(table.t, "s")})
    options = {"include": ["way / lap"], "max_terms": 1, "generations": 0, "random_state": 0}
    model = FEWRegressor(units={"way": "m", **stated}, **options).fit(X, table.x / table.t)
    speed = pint.Quantity(model.transform(X)[:, 0], model.features_["unit"][0]).to("m/s")
    np.testing.assert_allclose(speed.magnitude, table.x / table.t)


def test_the_search_adds_no_length_to_a_time(table):
    y = np.abs(table.x - table.t)
    plain = FEWRegressor(generations=2, random_state=0).fit(table, y)
    assert plain.score(table, y) > 0.999
    assert "unit" not in plain.features_
    model = plain.set_params(units={"x": "m", "t": "s", "v": "m/s"}).fit(table, y)
    units = unit_names.read_units(model.units, None, [gp.Column(name) for name in table])
    pset = model.model_.chosen.features.pset
    for formula in {one for row in model.front_["formulas"] for one in row}:
        assert units.of_term(from_tree(gp.parse(formula, pset), pset)) is not None


def test_units_survive_a_file_and_need_no_pint_afterwards(table, tmp_path, monkeypatch):
    X, y = table.assign(fixed=1.0), table.x / table.t
    stated = {"x": "km", "t": "hour", "fixed": "kg"}
    model = FEWRegressor(units=stated, target_unit="m/s", random_state=0).fit(X, y)
    assert model.features_[["formula", "unit"]].to_numpy().tolist() == [["x / t", "km/h"]]
    model.save(tmp_path / "law.few")
    monkeypatch.setitem(sys.modules, "pint", None)
    unit_names._registry.cache_clear()
    loaded = load(tmp_path / "law.few")
    assert (loaded.units, loaded.target_unit) == (stated, "m/s")
    assert loaded.at(terms=1).features_["unit"].tolist() == ["km/h"]
    np.testing.assert_allclose(loaded.predict(X), y, rtol=1e-6)
    with pytest.raises(ImportError, match=r"few-deap\[units\]"):
        loaded.fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"x": "blorp"}}, "column 'x', 'blorp'"),
        ({"units": {"x": "m/"}}, "column 'x'"),
        ({"units": {"x": "m**9**9**9"}}, "column 'x'"),
        ({"units": {"x": 3}}, "column 'x' must be text"),
        ({"units": {"w": "m"}}, "'w', which is not a column"),
        ({"units": {"kind": "m"}}, "'kind', which does not hold numbers"),
        ({"units": {"fixed": "blorp"}}, "column 'fixed'"),
        ({"units": {"wait": "kg"}}, "'wait' is 'kg', but a duration"),
        ({"units": ["m"]}, "must be a dict"),
        ({"target_unit": "blorp"}, "the target, 'blorp'"),
        ({"units": {"x": "m"}, "search": "paper"}, "has no units"),
    ],
)
def test_bad_units_are_refused_by_name(table, options, message):
    X = table.assign(kind=["a", "b"] * 100, fixed=1, wait=pd.to_timedelta(table.t, "D"))
    with pytest.raises(ValueError, match=message):
        FEWRegressor(**options).fit(X, table.x)


def test_a_classifier_takes_units(table):
    model = FEWClassifier(units={"x": "m", "t": "s", "v": "m/s"}, generations=1, random_state=0)
    model.fit(table, table.x > table.v * table.t / 3)
    assert model.features_["unit"].notna().all()


def test_the_command_takes_the_units_of_columns_and_target(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.assign(y=table.x / table.t).to_csv("rows.csv", index=False)
    line = "fit rows.csv --test-size .25 -t y -o m.few --unit x=m --unit t=s --unit"
    assert CliRunner().invoke(main, f"{line} y=m/s").exit_code == 0
    model = load("m.few")
    assert (model.units, model.target_unit) == ({"x": "m", "t": "s"}, "m/s")
    for bad, message in [("v", "COLUMN=UNIT"), ("v=blorp", "'v'"), ("x=s", "twice")]:
        result = CliRunner().invoke(main, f"{line} {bad}")
        assert result.exit_code == 1
        assert message in result.stderr


def test_the_target_has_a_flag_for_its_unit(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.assign(y=table.x / table.t, far=table.x > table.x.median()).to_csv("a.csv", index=False)
    line = "fit a.csv --test-size 0.25 -o m.few --generations 1 "
    line += "--unit x=m --unit t=s --target-unit m/s -t"
    assert CliRunner().invoke(main, f"{line} y").exit_code == 0
    assert load("m.few").target_unit == "m/s"
    for bad, message in [("y --unit y=kg", "different units"), ("far", "which has classes")]:
        assert message in CliRunner().invoke(main, f"{line} {bad}").stderr
