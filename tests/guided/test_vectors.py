import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
import vector
from sklearn.metrics import roc_auc_score

from few_deap import FEWClassifier, FEWRegressor, gp, load, make_toolbox

PARTS = ("pt", "eta", "phi")
VECTORS = {f"mu{i}": tuple(f"{part}{i}" for part in PARTS) for i in "1234"}


def particles(n_rows, rng, names="1234"):
    draws = {
        "pt": lambda: 20 + rng.exponential(25, n_rows),
        "eta": lambda: rng.uniform(-2.4, 2.4, n_rows),
        "phi": lambda: rng.uniform(-np.pi, np.pi, n_rows),
    }
    return pd.DataFrame({part + i: draws[part]() for i in names for part in PARTS})


def mass(pt1, eta1, phi1, pt2, eta2, phi2):
    return np.sqrt(2 * pt1 * pt2 * (np.cosh(eta1 - eta2) - np.cos(phi1 - phi2)))


def pair_mass(table, pair):
    return mass(*(table[part + i] for i in pair for part in PARTS))


def events(n_rows, seed, pair="24", names="1234"):
    rng = np.random.default_rng(seed)
    pool = particles(25 * n_rows, rng, names)
    peak = rng.random(len(pool)) < np.exp(-0.5 * ((pair_mass(pool, pair) - 91) / 2.5) ** 2)
    signal = pool[peak][: n_rows // 2]
    table = pd.concat([signal, particles(n_rows - len(signal), rng, names)], ignore_index=True)
    return table, np.arange(n_rows) < len(signal)


def gap_to_window(model, pair="24", names="1234"):
    X, y = events(4000, 99, pair, names)
    window = roc_auc_score(y, -abs(pair_mass(X, pair) - 91))
    return window - roc_auc_score(y, model.predict_proba(X[model.feature_names_in_])[:, 1])


@pytest.fixture(scope="module")
def resonance():
    return FEWClassifier(vectors=VECTORS, random_state=0).fit(*events(4000, 0))


def test_a_resonance_is_found_in_few_terms(resonance):
    formulas = list(resonance.features_["formula"])
    assert len(formulas) <= 3
    assert "mass(mu2, mu4)" in formulas[0]
    assert gap_to_window(resonance) < 0.02


def test_a_model_of_vectors_saves_and_exports(resonance, tmp_path):
    X = events(200, 1)[0]
    expected = resonance.predict_proba(X)
    resonance.save(tmp_path / "model.few")
    for twin in (load(tmp_path / "model.few"), pickle.loads(pickle.dumps(resonance))):
        np.testing.assert_allclose(twin.predict_proba(X), expected)
        assert list(twin.features_["formula"]) == list(resonance.features_["formula"])
    module = {}
    exec(resonance.to_python(), module)  # noqa: S102
    np.testing.assert_allclose(module["predict_proba"](X), expected)


# vector itself still sets an array's dtype, which NumPy 2.5 deprecates.
@pytest.mark.filterwarnings("ignore:Setting the dtype:DeprecationWarning:vector")
def test_functions_agree_with_scikit_hep():
    rng = np.random.default_rng(0)
    X = particles(100, rng).assign(m1=rng.uniform(0, 30, 100))
    declared = VECTORS | {"mu1": (*VECTORS["mu1"], "m1"), "mu2": (*VECTORS["mu2"], 4.2)}
    declared["mu4"] = ("pt4", "phi4")
    pset = make_toolbox(X, rng.normal(size=100), vectors=declared).pset

    def four(i, rest, flat=False):
        own = {part: X[part + i].to_numpy() for part in PARTS} | {"mass": rest + np.zeros(100)}
        return vector.array(own | {"eta": np.zeros(100)} if flat else own)

    a, b, c = four("1", X["m1"].to_numpy()), four("2", 4.2), four("3", 0)
    for text, expected in {
        "mass(mu1, mu2)": (a + b).mass,
        "mass(mu1, mu2, mu3)": (a + b + c).mass,
        "mt(mu2, mu4)": (four("2", 4.2, flat=True) + four("4", 0, flat=True)).mass,
        "pt(mu1, mu3)": (a + c).pt,
        "delta_r(mu1, mu2)": a.deltaR(b),
        "delta_phi(mu1, mu2)": abs(a.deltaphi(b)),
        "delta_eta(mu1, mu2)": abs(a.deltaeta(b)),
    }.items():
        tree = gp.parse(text, pset)
        assert gp.to_text(tree) == text
        np.testing.assert_allclose(gp.evaluate(tree, pset, X), expected, rtol=1e-9)
    exact = sympy.lambdify(list(X.columns), gp.to_sympy(tree, pset, exact=True))
    np.testing.assert_allclose(exact(*X.to_numpy().T), expected)
    assert str(gp.to_sympy(tree, pset)) == text
    assert gp.to_latex(tree) == r"\mathrm{delta\_eta}\left(\mathrm{mu1}, \mathrm{mu2}\right)"
    with pytest.raises(ValueError, match="needs an eta"):
        gp.parse("mass(mu1, mu4)", pset)
    with pytest.raises(ValueError, match="'mass' is not among the operators"):
        gp.parse("mass(mu1, mu2)", gp.make_pset(X.columns))


def test_a_constant_mass_column_counts():
    X = particles(200, np.random.default_rng(0), "12").assign(m=30.0)
    energy = sum(np.hypot(X["pt" + i] * np.cosh(X["eta" + i]), 30) for i in "12")
    along = [(np.cos, "phi"), (np.sin, "phi"), (np.sinh, "eta")]
    squares = sum(sum(X["pt" + i] * f(X[part + i]) for i in "12") ** 2 for f, part in along)
    vectors = {name: (*VECTORS[name], "m") for name in ("mu1", "mu2")}
    model = FEWRegressor(vectors=vectors, generations=1, random_state=0)
    model.fit(X, y := np.sqrt(energy**2 - squares))
    assert list(model.features_["formula"]) == ["mass(mu1, mu2)"]
    np.testing.assert_allclose(model.predict(X), y)


def test_an_own_operator_of_six_arguments_is_found_and_wins_its_name():
    X, y = events(1500, 0, "12", "12")
    own = gp.Operator("mass", mass, (float,) * 6, float)
    vectors = {name: VECTORS[name] for name in ("mu1", "mu2")}
    options = {"operators": ["-", "abs", own], "vectors": vectors, "generations": 2}
    model = FEWClassifier(**options, random_state=0).fit(X[sorted(X.columns)], y)
    assert "mass(pt" in model.features_["formula"].iloc[0]
    assert gap_to_window(model, "12", "12") < 0.02


@pytest.mark.parametrize("columns", [["wind", "road", "speed"], ["wind"]])
def test_a_periodic_column_enters_only_by_its_period(columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 360, (400, 3)), columns=["wind", "road", "speed"])
    y = 3 * np.cos(np.radians(X["wind"] - 40)) + X["wind"] / 360 + 0.3 * rng.normal(size=400)
    if "road" in columns:
        y += np.degrees(np.arccos(np.cos(np.radians(X["wind"] - X["road"])))) / 30
    X, periods = X[columns], dict.fromkeys(columns[:2], 360)
    model = FEWRegressor(periods=periods, generations=2, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    assert ("delta(wind, road)" in list(model.features_["formula"])) == ("road" in columns)
    turned = X.assign(wind=X["wind"] - 720)
    np.testing.assert_allclose(model.predict(turned), model.predict(X), atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vectors": {"a": ("pt1", "eta1", "phy")}}, "vectors names 'phy'"),
        ({"vectors": {"a": ("pt1",)}}, "vectors must give each name"),
        ({"vectors": {"a": ("pt1", "pt1", "phi1")}}, "'pt1' twice"),
        ({"vectors": ["pt1"]}, "vectors must be a dict"),
        ({"vectors": VECTORS, "periods": {"phi1": 360}}, "radians"),
        ({"vectors": VECTORS, "search": "paper"}, "has no vectors"),
        ({"periods": {"phi1": 0}}, "above 0"),
        ({"periods": {"phi1": 6}, "operators": "plain"}, "needs the operators sin"),
    ],
)
def test_bad_declarations_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        FEWClassifier(**options).fit(*events(40, 0))
