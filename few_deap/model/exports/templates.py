"""The fixed text of an exported module."""

HEAD = '''"""A model exported by few-deap {version}. It needs only NumPy and pandas.

Each public function takes a table of pandas, polars or Arrow, whose columns are found by name, or
an array whose columns are in the order of COLUMNS.
"""

from __future__ import annotations

{imports}

COLUMNS = {columns}
# Whether the training table had names. If not, columns are always found by position.
NAMED = {named}
# The columns in use, each with what the fit remembers of it.
USED = {readings}
FORMULAS = {formulas}
LOWER = {lower}
UPPER = {upper}'''

TRANSFORM = '''def transform(X, hold=False):
    """Return an array with one column for each of FORMULAS. Predictions hold some columns."""
    table, n_rows = _readers(X)
{reads}
    features = np.empty((n_rows, len(FORMULAS)))
    with np.errstate(all="ignore"):
{steps}
    return np.clip(features, LOWER, UPPER)'''

SCORES = """# The learner is linear in the standardised features.
MEAN = {mean}
SCALE = {scale}
COEF = {coef}
INTERCEPT = {intercept}


def _scores(X):
    scores = ((transform(X, hold=True) - MEAN) / SCALE) @ COEF.T + INTERCEPT
    return scores[:, 0] if len(COEF) == 1 else scores"""

KNOWN = """def _known(X, name, role):
    reader = _readers(X)[0][name]
    reader.refuse(reader.missing, f"every row needs its {role}")
    values = reader.values("number")
    reader.refuse((values < 0) & (role != "offset"), "an exposure must be above 0, as must trials")
    return values"""

REGRESSION = '''def predict(X):
    """Return each row's prediction."""
    return {value}'''

SURVIVAL = '''TIMES = {times}
CUMULATIVE_HAZARD = {hazard}
FOLLOW_UP = {last}


def predict_survival_function(X, times=TIMES):
    """Return each row's probability of no event by each time, or NaN after FOLLOW_UP."""
    times = ColumnReader(pd.Series(times, name="times"), {kinds}).values("number")
    hazard = np.r_[0.0, CUMULATIVE_HAZARD][TIMES.searchsorted(times, "right")]
    hazard[~(times <= FOLLOW_UP)] = np.nan
    with np.errstate(divide="ignore", over="ignore"):
        return np.exp(-np.exp(predict(X)[:, None] + np.log(hazard)))'''

CLASSES = '''CLASSES = np.array({labels}, dtype={dtype!a})


def predict(X):
    """Return each row's class."""
    scores = _scores(X)
    return CLASSES[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]


def decision_function(X):
    """Return a score for each class. With two classes, one score that favours the second."""
    return _scores(X)'''

PROBABILITIES = '''def predict_proba(X):
    """Return each class's probability, in the order of CLASSES."""
    scores = _scores(X)
{steps}
    return shares / shares.sum(axis=1, keepdims=True)'''

LINKS = {
    "softmax": """\
    if scores.ndim == 1:
        scores = np.column_stack([np.zeros_like(scores), scores])
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))""",
    "one_vs_rest": """\
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    logarithms = -np.logaddexp(0, -scores)
    shares = np.exp(logarithms - logarithms.max(axis=1, keepdims=True))""",
    "modified_huber": """\
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    shares = np.clip(scores, -1, 1) + 1
    shares[~shares.any(axis=1)] = 1""",
}

READERS = '''def _readers(X):
    """Return a reader for each column in use, and the number of rows."""
    X = to_frame(X)
    if isinstance(X, pd.DataFrame) and NAMED:
        names = [str(name) for name in X.columns.tolist()]
    else:
        if not isinstance(X, pd.DataFrame):
            X = np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)
        if X.ndim != 2 or X.shape[1] != len(COLUMNS):
            raise ValueError(f"X must have {len(COLUMNS)} columns; got shape {X.shape}.")
        X, names = pd.DataFrame(X), COLUMNS
    table = {}
    for name, reading in USED.items():
        if names.count(name) != 1:
            raise ValueError(f"X must have one column {name!r}; it has {names.count(name)}.")
        table[name] = ColumnReader(X.iloc[:, names.index(name)].rename(name), **reading)
    return table, len(X)'''
