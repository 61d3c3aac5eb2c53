"""A column means at predict time what it meant in the fit, in every library and export."""

import io
import runpy
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy

from few_deap import FEWRegressor, FEWSurvival, load
from few_deap.report import plot_feature_map
from few_deap.tables import TableEncoder

QUICK = {"generations": 0, "population_size": 4, "max_engineered": 0, "random_state": 0}
RNG = np.random.default_rng(0)
A, NOISE = RNG.uniform(1, 5, 60), RNG.normal(0, 0.01, 60)
WHEN = pd.Timestamp("2023-01-01", tz="America/New_York") + pd.to_timedelta(np.arange(60) * 101, "h")


def fit_on(formulas, X, y, **options):
    options = QUICK | {"max_engineered": None, "max_terms": len(formulas)} | options
    return FEWRegressor(include=formulas, **options).fit(X, y)


@pytest.fixture
def exported(tmp_path):
    """Give the model's ``transform``, that of its file, and that of its module."""

    def exported(model, method="transform"):
        model.save(tmp_path / "model.few")
        (tmp_path / "module.py").write_text(model.to_python())
        module = runpy.run_path(tmp_path / "module.py")
        return [
            getattr(model, method),
            getattr(load(tmp_path / "model.few"), method),
            module[method],
        ]

    return exported


def exact(model, X):
    compute = sympy.lambdify(sympy.symbols(list(X)), model.to_sympy(exact=True), "numpy")
    return np.transpose(compute(*(X[name] for name in X)))


def libraries(X):
    return [X, pl.from_pandas(X), pa.table(X)]


def test_an_instant_is_read_on_the_clock_of_the_fit(exported):
    X = pd.DataFrame({"when": WHEN})
    model = fit_on(["hour(when)"], X, WHEN.hour + NOISE)
    elsewhere = pd.DataFrame({"when": WHEN.tz_convert("Asia/Tokyo")})
    np.testing.assert_array_equal(exact(model, elsewhere)[:, 0], WHEN.hour)
    for transform in exported(model):
        for table in [*libraries(elsewhere), elsewhere.astype(object)]:
            np.testing.assert_array_equal(transform(table)[:, 0], WHEN.hour)
        with pytest.raises(ValueError, match=r"'when' .* had a time zone"):
            transform(pd.DataFrame({"when": WHEN.tz_localize(None)}))


def test_a_zone_that_cannot_be_converted_is_refused():
    plain = pd.DataFrame({"when": WHEN.tz_localize(None)})
    offsets = pd.DataFrame({"when": [pd.Timestamp(str(one)) for one in WHEN]})
    in_utc = pd.DataFrame({"when": WHEN.tz_convert("UTC")})
    for X, reason in [(plain, "no time zone"), (offsets, "UTC-05:00 and UTC-04:00")]:
        with pytest.raises(ValueError, match=f"'when' .*{reason}"):
            TableEncoder().fit(X).transform(in_utc)
    encoder = TableEncoder().fit(offsets)
    local = encoder.transform(pd.DataFrame({"when": WHEN}))
    np.testing.assert_array_equal(local, encoder.transform(offsets))


def test_a_map_draws_zoned_dates_and_durations():
    X = pd.DataFrame({"when": WHEN, "wait": pd.to_timedelta(A, "D")})
    ax = plot_feature_map(fit_on(["hour(when) * wait"], X, WHEN.hour * A), X)
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"when", "wait (days)"}
    assert 0 < ax.collections[0].get_array().max() <= 23 * 5


def test_nanoseconds_are_kept(exported):
    ticks = np.arange(1, 61)
    X = pd.DataFrame({"delay": pd.to_timedelta(ticks, "ns")})
    for transform in exported(fit_on(["delay"], X, ticks)):
        for table in [*libraries(X), X.astype("duration[ns][pyarrow]")]:
            np.testing.assert_allclose(transform(table)[:, 0], ticks / 86_400e9)
        for numbers in (ticks, ticks.astype(object)):
            with pytest.raises(ValueError, match=r"'delay' .* was a duration column"):
                transform(pd.DataFrame({"delay": numbers}))


@pytest.mark.parametrize("dtype", ["m8[s]", "m8[ns]", "duration[ms][pyarrow]", object])
def test_a_target_of_durations_is_counted_in_days(dtype):
    X = pd.DataFrame({"hours": np.arange(60)})
    y = pd.to_timedelta(X["hours"], "h").astype(dtype)
    model = fit_on(["hours"], X, y)
    np.testing.assert_allclose(model.predict(X), X["hours"] / 24, atol=1e-3)
    assert model.score(X, y) > 0.999
    assert model.confirm(X, y)["coef"][0] == pytest.approx(1 / 24)
    with pytest.raises(ValueError, match="y holds durations, but the fit had numbers"):
        fit_on(["hours"], X, X["hours"]).score(X, y)


def test_a_target_of_dates_or_with_a_code_is_refused():
    with pytest.raises(ValueError, match="holds dates"):
        FEWRegressor().fit(A[:, None], WHEN.tz_localize(None))
    with pytest.raises(ValueError, match="-999, which looks like a code"):
        FEWRegressor().fit(A[:, None], np.r_[-999, -999, A[2:]])


def test_an_exposure_keeps_its_kind(exported):
    numbers = pd.DataFrame({"a": A, "time": A[::-1]})
    durations = numbers.assign(time=pd.to_timedelta(A[::-1], "D"))
    for X, other in [(numbers, durations), (durations, numbers)]:
        model = fit_on(["a"], X, np.exp(A) * A[::-1], loss="poisson", exposure="time")
        for predict in exported(model, "predict"):
            np.testing.assert_allclose(predict(X), np.exp(A) * A[::-1], rtol=0.02)
            with pytest.raises(ValueError, match=r"'time' .* column in fit"):
                predict(other)


def test_survival_takes_durations_and_ends_with_its_follow_up(exported, caplog):
    X, days = pd.DataFrame({"a": A}), np.ceil(RNG.exponential(np.exp(5 - A))).clip(max=20)
    y = pd.DataFrame({"event": days < 20, "time": days})
    plain = FEWSurvival(**QUICK).fit(X, y)
    expected = plain.predict_survival_function(X, [3, 20, 21])
    assert np.isnan(expected).all(axis=0).tolist() == [False, False, True]
    assert "Follow-up ended at 20" in caplog.text
    times = pd.to_timedelta([3, 20, 21], "D")
    for table in libraries(y.assign(time=pd.to_timedelta(days, "D")))[1:]:
        for predict in exported(FEWSurvival(**QUICK).fit(X, table), "predict_survival_function"):
            np.testing.assert_allclose(predict(X, times), expected)
    for predict in exported(plain, "predict_survival_function"):
        with pytest.raises(ValueError, match=r"times.*duration"):
            predict(X, times)


@pytest.mark.parametrize(
    ("levels", "dtype"), [([2**60 + 1, 2**60 + 2], "Int64"), (np.float32([0.1, 0.3]), "float32")]
)
def test_a_level_matches_in_every_library_and_column_order(levels, dtype, exported):
    X = pd.DataFrame({"k": pd.Categorical(np.tile(levels, 30)), "a": A})
    model = FEWRegressor(include=["k"], **QUICK).fit(X, np.tile([0, 5], 30) + NOISE)
    new = pd.DataFrame({"k": pd.Series([*levels, None], dtype=dtype), "a": 3.0})
    *own, module = exported(model, "predict")
    for table in libraries(new):
        for predict in own:
            np.testing.assert_allclose(predict(table)[:2], [0, 5], atol=0.1)
    for table in libraries(new[["a", "k"]]):
        np.testing.assert_allclose(module(table)[:2], [0, 5], atol=0.1)


def test_codes_that_floats_have_rounded_are_refused():
    X = pd.DataFrame({"k": pd.Categorical([2**60 + 1, 2**60 + 2])})
    with pytest.raises(ValueError, match=r"'k' .* floats round"):
        TableEncoder().fit(X).transform(X.astype(float))


def test_whole_numbers_in_an_option_are_all_labels_or_all_positions():
    X = pd.DataFrame(RNG.uniform(1, 5, (60, 3)), columns=[1, 2, 3])
    for given, names in [([0, 1], {"1", "2"}), ([2, 3], {"2", "3"})]:
        assert set(fit_on(given, X, A).features_["inputs"].sum()) == names
    for given in ([1, 2], [0, 3]):
        with pytest.raises(ValueError, match=r"include .* labels or positions"):
            fit_on(given, X, A)
    assert "offset is `3`" in FEWRegressor(offset=3, **QUICK).fit(X, A).summary()


@pytest.mark.parametrize(("code", "dtype"), [(-999, float), (9999, float), (-99.9, "float32")])
def test_a_code_is_read_as_a_gap_and_named(code, dtype, exported):
    gapped = pd.DataFrame({"a": np.where(np.arange(60) % 10, A, np.nan)}, dtype=dtype)
    coded = gapped.fillna(code)
    with pytest.warns(UserWarning, match=rf"code as missing: 'a' \({code}\)"):
        model = FEWRegressor(include=["a"], **QUICK).fit(coded, A)
    assert f"{code} is read as missing" in model.summary()
    expected = FEWRegressor(include=["a"], **QUICK).fit(gapped, A).transform(gapped)
    for transform in [*exported(model), lambda X: exact(model, X)]:
        np.testing.assert_array_equal(transform(coded), expected)


@pytest.mark.parametrize(
    "values", [np.arange(40, 100), np.arange(-99, -39), 20 * np.arange(60) - 1]
)
def test_a_value_among_its_neighbours_is_no_code(values):
    assert TableEncoder().fit(values[:, None]).transform(values[:, None])[:, 0].tolist() == [
        *values
    ]


@pytest.mark.parametrize(("value", "told"), [(np.nan, "training median"), (-999, "a code")])
def test_a_first_gap_or_code_is_named(value, told, caplog):
    model = fit_on(["a"], pd.DataFrame({"a": A}), A)
    model.predict(pd.DataFrame({"a": [2.0]}))
    assert not caplog.text
    model.transform(pd.DataFrame({"a": [2.0, value]}))
    assert told in caplog.text
    assert "'a'" in caplog.text


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("who", np.repeat(np.arange(101, 113), 5)),
        ("Patient_No", RNG.choice([3, 17, 40], 60)),
        ("area", RNG.choice([10115, 80331, 50667], 60)),
    ],
)
def test_text_that_numbers_subjects_is_a_category(name, numbers):
    assert TableEncoder().fit(pd.DataFrame({name: numbers.astype(str)})).kinds_[name] == "category"


def test_other_digits_in_text_are_amounts_and_named():
    ages = pd.DataFrame({"age": RNG.integers(20, 40, 60).astype(str)})
    with pytest.warns(UserWarning, match="read as amounts.*'age'"):
        assert TableEncoder().fit(ages).kinds_ == {"age": "number"}


@pytest.mark.parametrize("whole", [1, 100])
def test_a_share_is_not_predicted_above_the_whole(whole, exported):
    model = fit_on(["a"], pd.DataFrame({"a": A}), whole * np.minimum(A / 4, 1))
    for predict in exported(model, "predict"):
        assert predict(pd.DataFrame({"a": [9.0]})) == [whole]


def test_a_file_holds_no_level_that_its_front_does_not_read(tmp_path):
    addresses = [f"person{number}@example.org" for number in range(12)]
    order = pd.CategoricalDtype(addresses, ordered=True)
    X = pd.DataFrame(
        {"a": A, "email": addresses * 5, "rank": pd.Series(addresses * 5, dtype=order)}
    )
    model = fit_on(["a"], X, A + NOISE, population_size=20)
    model.save(path := tmp_path / "model.few")
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        assert b"example.org" not in archive.read("model.json")
    again = load(path).set_params(warm_start=True)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))
    assert again.fit(X, A).encoder_.columns_ == model.encoder_.columns_
