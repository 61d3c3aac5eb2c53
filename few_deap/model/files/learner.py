"""The learner's part of a model file."""

import contextlib
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import sklearn
from sklearn import linear_model
from sklearn.preprocessing import LabelBinarizer

from ..._version import __version__
from ...gp.operators import Array
from ...learners.names import is_default
from ...linear.estimators import LinearRegressor
from ..fitted import Fit
from ..linear_form import (
    CLASS_LINKS,
    METHODS,
    REGRESSION_LINKS,
    LinearForm,
    agree,
    behaves_like,
    is_complete,
    linear_form,
)
from ..plain_learners import PlainLearner
from . import plain, through_skops
from .archive import LEARNER, NUMBERS, Refusal, require
from .stand_ins import UnavailableLearner
from .trust import OWN_LEARNERS, Trust, public_name
from .values import Decoder, OutOfReach, encode, encode_all

_LINEAR_PACKAGES = (
    "few_deap.linear.",
    "few_deap.tools.linear.",
    "sklearn.linear_model.",
    "sklearn.svm.Linear",
    "sklearn.discriminant_analysis.",
)
_GENERALISED = (
    linear_model.PoissonRegressor,
    linear_model.GammaRegressor,
    linear_model.TweedieRegressor,
)
_CHECK_ROWS = 16


@dataclass(frozen=True)
class Saved:
    """A learner as a file holds it."""

    section: dict[str, Any]
    #: The archive's members, by name.
    content: dict[str, bytes]


def write(fit: Fit, classes: Array | None) -> Saved:
    """Describe a model's learner: in JSON if it is linear, or else by skops and as arrays."""
    learner = fit.pipeline[-1]
    if isinstance(kept := vars(learner).get("_saved"), Saved):
        return kept
    name, form = public_name(type(learner)), linear_form(fit, classes)
    section: dict[str, Any] = {
        "class": name,
        "methods": [method for method in METHODS if hasattr(learner, method)],
        "linear": None,
    }
    if form is not None and is_complete(form, learner):
        coef, intercept = form.coef.tolist(), form.intercept.tolist()
        section["linear"] = {"coef": coef, "intercept": intercept, "link": form.link}
        if name.startswith(_LINEAR_PACKAGES):
            return _as_json(section, learner)
    elif is_default(learner):  # Only the user's loss knows its link.
        return _as_json(section, learner)
    content = {LEARNER: through_skops.dumps(learner)}
    section |= {"versions": _versions(), "check": _check(learner, fit.terms)}
    if numbers := _numbers(section, lambda: learner, fit.terms, classes):
        section["numbers"], content[NUMBERS] = numbers
    return Saved(section, content)


def read(saved: Saved, decoder: Decoder, width: int, classes: Array | None) -> Any:
    """Rebuild a learner or, if the installed packages cannot, something to stand in for it."""
    section = saved.section
    form = None if section["linear"] is None else _form(section["linear"], width, classes)
    if "object" in section and form is None:
        learner = _with_own_link(section, decoder, width)
    elif form is not None and "object" in section:
        learner = _linear_learner(section, decoder, form)
    else:
        require(LEARNER in saved.content, LEARNER)
        learner = _other_learner(saved, decoder, form, width, classes)
    if isinstance(learner, LinearForm | UnavailableLearner | PlainLearner):
        learner._saved = saved
    return learner


def _as_json(section: dict[str, Any], learner: Any) -> Saved:
    fitted = {key: value for key, value in vars(learner).items() if _is_fitted_name(key)}
    return Saved(section | {"object": encode(learner), "attributes": encode_all(fitted)}, {})


def _from_json(section: dict[str, Any], decoder: Decoder) -> Any:
    learner = decoder.decode(section["object"])
    state = {key: decoder.decode(value) for key, value in section["attributes"].items()}
    require(all(map(_is_fitted_name, state)), "a name among the learner's attributes")
    vars(learner).update(state)
    return learner


def _with_own_link(section: dict[str, Any], decoder: Decoder, width: int) -> Any:
    """Rebuild the default regressor under a user's loss, without which it cannot predict."""
    require(OWN_LEARNERS.get(section["object"]["name"]) is LinearRegressor, "the learner")
    try:
        learner = _from_json(section, decoder)
    except OutOfReach as error:
        name, cause = error.args
        return UnavailableLearner(
            f"To predict, the model needs the link of its loss {name}, but {cause}.", ["predict"]
        )
    numbers = np.r_[learner.intercept_, learner.coef_]
    require(numbers.shape == (1 + width,) and np.isfinite(numbers).all(), "the learner's coef")
    return learner


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _versions() -> dict[str, str]:
    return {"scikit-learn": sklearn.__version__, "skops": version("skops"), "few-deap": __version__}


def _check(learner: Any, width: int) -> dict[str, Any] | None:
    """Record a few predictions, by which other versions can be told to work."""
    rows = np.random.default_rng(0).normal(size=(_CHECK_ROWS, width)).round(2)
    try:
        outputs = _outputs(learner, rows)
    except ValueError:  # Radius neighbours, for one, refuse rows that are far from all others.
        return None
    return {"rows": rows.tolist(), "outputs": encode_all(outputs)}


def _outputs(learner: Any, rows: Array) -> dict[str, Array]:
    with warnings.catch_warnings(action="ignore"):
        methods = [method for method in METHODS if hasattr(learner, method)]
        return {method: np.asarray(getattr(learner, method)(rows)) for method in methods}


def _numbers(
    section: dict[str, Any], source: Callable[[], Any], width: int, classes: Array | None
) -> tuple[dict[str, Any], bytes] | None:
    """Pack a learner as plain arrays, if those give the predictions that were recorded."""
    if (kind := plain.kind_of(section["class"])) is None:
        return None
    try:
        numbers = plain.pack(kind, plain.extract(kind, source()))
        twin = plain.unpack(*numbers, width, classes)
        _compare(twin, section["check"], Decoder(Trust(()), {}), strictly=True)
    except Exception:  # Another loss or kernel, say, or a state that is laid out in an unknown way.
        return None
    return numbers


def _from_numbers(saved: Saved, width: int, classes: Array | None) -> Any:
    """Rebuild a learner from plain arrays. Format 1 has them only inside skops' archive."""
    section, content = saved.section, saved.content
    if "numbers" in section:
        return plain.unpack(section["numbers"], content[NUMBERS], width, classes)
    numbers = _numbers(section, lambda: through_skops.bare_state(content[LEARNER]), width, classes)
    return None if numbers is None else plain.unpack(*numbers, width, classes)


def _form(linear: dict[str, Any], width: int, classes: Array | None) -> LinearForm:
    coef, intercept = (np.array(linear[key], dtype=np.float64) for key in ("coef", "intercept"))
    n_scores = 1 if classes is None or len(classes) == 2 else len(classes)
    require(coef.shape == (n_scores, width) and np.isfinite(coef).all(), "the learner's coef")
    require(intercept.shape == (n_scores,) and np.isfinite(intercept).all(), "the intercept")
    require(linear["link"] in (REGRESSION_LINKS if classes is None else CLASS_LINKS), "the link")
    return LinearForm(coef, intercept, classes, linear["link"])


def _linear_learner(section: dict[str, Any], decoder: Decoder, form: LinearForm) -> Any:
    """Give the learner its own class back, if that class still computes the same from its state."""
    name = section["object"].get("name", "")
    if not name.startswith(_LINEAR_PACKAGES):
        return form
    try:
        learner = _from_json(section, decoder)
    except OutOfReach:
        return form
    # The private state that these two kinds predict with. If it has changed, the next line tells.
    if isinstance(learner, linear_model.RidgeClassifier | linear_model.RidgeClassifierCV):
        learner._label_binarizer = LabelBinarizer(neg_label=-1).fit(form.classes_)
    elif isinstance(learner, _GENERALISED):
        with contextlib.suppress(AttributeError):
            learner._base_loss = learner._get_loss()
    return learner if behaves_like(learner, form) else form


def _other_learner(
    saved: Saved, decoder: Decoder, form: LinearForm | None, width: int, classes: Array | None
) -> Any:
    section, now = saved.section, _versions()
    changed = {name: then for name, then in section["versions"].items() if now.get(name) != then}
    try:
        learner = through_skops.loads(saved.content[LEARNER], decoder.trust)
        require(all(hasattr(learner, m) for m in ("predict", *section["methods"])), "the learner")
        require(getattr(learner, "n_features_in_", width) == width, "the learner's width")
        if classes is not None:
            require(np.array_equal(getattr(learner, "classes_", classes), classes), "the classes")
        new_code = "scikit-learn" in changed or (section["class"] in OWN_LEARNERS and bool(changed))
        _compare(learner, section["check"], decoder, strictly=new_code)
        return learner
    except through_skops.Untrusted as error:
        if changed and (spare := _from_numbers(saved, width, classes)) is not None:
            return spare
        # A type that scikit-learn has moved is unknown to skops, and no fault of the user's.
        if "scikit-learn" not in changed or not all(map(_is_gone, error.names)):
            raise
        cause = f"this version lacks {', '.join(error.names)}"
    except Exception as error:  # Old state fails in new code in every possible way.
        cause = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
        if not changed:
            own = isinstance(error, Refusal)
            raise Refusal(cause if own else f"its learner cannot be rebuilt ({cause})") from error
        if (spare := _from_numbers(saved, width, classes)) is not None:
            return spare
    then = " and ".join(f"{name} {number}" for name, number in changed.items())
    here = " and ".join(f"{name} {now.get(name)}" for name in changed)
    return form or UnavailableLearner(
        f"The learner, {section['class']}, was saved under {then}, and does not work under {here} "
        f"({cause}). The formulas and transform still work. To predict, install {then}, or fit "
        "again.",
        list(section["methods"]),
    )


def _is_gone(name: str) -> bool:
    """Tell whether a name of scikit-learn's is absent, without importing anything."""
    module, _, short = name.rpartition(".")
    return module.startswith(("sklearn.", "_loss")) and not hasattr(sys.modules.get(module), short)


def _compare(learner: Any, check: Any, decoder: Decoder, *, strictly: bool) -> None:
    if check is None:
        if strictly:
            raise Refusal("the file has no predictions to check it by")
        return
    outputs = _outputs(learner, np.array(check["rows"], dtype=np.float64))
    # Under the same versions it is enough that it runs: ties may fall otherwise on this machine.
    for method, expected in check["outputs"].items() if strictly else ():
        if not agree(decoder.decode(expected), outputs[method]):
            raise Refusal(f"its {method} gives other results than when it was saved")
