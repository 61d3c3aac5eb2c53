"""Decide whether one fitted formula takes the place of the front's chosen terms."""

import math

import numpy as np

from ...data.scaling import standard_rows
from ...gp.operators import Array
from ...learners.curves import Curve
from ...linear.likelihood import EXACT
from ...nonlinear.form import columns_of
from ...nonlinear.least_squares import FormFit, fit_form
from ...nonlinear.literals import form_of, lettered
from ...nonlinear.sample import Sample
from ...nonlinear.terms import linear_terms, summands
from ..cost.cost import surcharge
from ..front.front import Front
from ..front.linear_model import LinearModel
from ..space.constraints import required_terms
from ..space.memo import memoised
from .laws import Law, LawSearch, von_neumann_ratio
from .refit import refitted

#: A model of more terms is dearer than any law.
_MOST_TERMS = 12
#: A loss of so many standard errors may be chance.
_CHANCE = 2.0


def is_demanded(search: LawSearch) -> bool:
    """Tell whether the user has asked for what only a whole formula can give."""
    return search.by is not None or search.noise == "proportional"


def curve_of(search: LawSearch, front: Front) -> Curve | None:
    """Give the formula that is the model, if there is one."""
    chosen = front.chosen
    is_named = any(term in search.space.task.named_forms for term in chosen.members)
    if _may_search(search, chosen) and not is_named:
        if (law := search.law(front)) is not None and (search.by or _wins(search, law, front)):
            return _curve(search, law.fit)
        for law in search.products():
            if _product_wins(search, law, front):
                return _curve(search, law.fit)
    return refitted(search, chosen) if is_demanded(search) or is_named else None


@memoised
def _curve(search: LawSearch, fit: FormFit) -> Curve:
    return Curve(lettered(fit.form), search.space.task, fit.sample.noise, "law")


def _may_search(search: LawSearch, chosen: LinearModel) -> bool:
    space, task = search.space, search.space.task
    if task.classes is not None or task.loss is not None or task.pset.ret is bool:
        return False
    if required_terms(space) or any(term in space.given for term in chosen.members):
        return False
    read = {at for term in chosen.members for at in term.columns}
    is_done = chosen.is_exact and len(read) > 1 and not is_demanded(search)
    return {"add", "sub", "mul", "div"} <= space.names and not is_done


def _product_wins(search: LawSearch, law: Law, front: Front) -> bool:
    """Tell whether the textbook's regression on logs is cheaper, and no worse beyond chance.

    It was not sought among many shapes, so it needs no margin. Terms that take a positive target
    to 0 on their own rows have the wrong shape, and get no help from a sparser model.
    """
    chosen, likelihood = front.chosen, search.space.likelihood
    keeps_sign = likelihood.origin + likelihood.scale * chosen.scores.min() > 0
    if keeps_sign and not law.fit.sample.proportional:
        return False
    rivals = [front.selected.sparse, chosen] if keeps_sign else [chosen]
    best = front.reference.best
    is_close = _lost(law.fit, best, _CHANCE) <= (0 if keeps_sign else _optimism(best))
    return is_close and all(law.total <= _cost_as_form(search, law, model) for model in rivals)


def _wins(search: LawSearch, law: Law, front: Front) -> bool:
    """Tell whether a law predicts about as well as the reference, and is the cheaper model."""
    fit, settings, is_alone = law.fit, search.space.settings, search.n_sources() == 1
    if not is_demanded(search):
        terms = set(linear_terms(fit.form)[1])
        is_same = terms == set(front.chosen.members) and not fit.sample.proportional
        if is_same and len(terms) > 1 and not is_alone:
            return False  # The same model, which is better off shrunk or snapped.
        # The reference may have patches, so it may lead by the price of one. Among several
        # columns it also shrinks weak effects, which only a close fit makes up for.
        precision = -math.log(max(fit.squares / fit.sample.total, EXACT))
        precision += 0.0 if is_alone else math.log(settings.law_share)
        # Under proportional noise a few large values decide the squared error.
        best = front.reference.best
        lost = _lost(fit, best, _CHANCE * fit.sample.proportional) - _optimism(best)
        if fit.sample.proportional and lost > 0:
            lost *= _deciding_share(fit.sample)
        if lost + law.cost.columns(fit.form.formula) > law.cost.patch(precision):
            return False
    total = law.total + law.cost.margin(fit.form.formula)
    rivals = {front.chosen, front.selected.sparse}
    return all(total <= _cost_as_form(search, law, model) + 1e-6 for model in rivals)


def _deciding_share(sample: Sample) -> float:
    """Give the effective share of the rows in a sum of squared errors that grow with the target."""
    variances = sample.weights * np.square(sample.y / sample.y.max())
    return float(np.square(variances.mean()) / np.square(variances).mean())


def _optimism(model: LinearModel) -> float:
    """Give the price of a model's formulas, in whose choice the held-out rows had a say."""
    return model.cost.model(model.engineered, model.design_effects(model.engineered))


def _lost(fit: FormFit, reference: LinearModel, doubt: float) -> float:
    """Give the deviance that a fit loses against the reference, on held-out rows.

    Under proportional noise the two are also compared halfway, on the scale of the square root.
    """
    sample, y = fit.sample, fit.sample.y
    own = fit.held_out_residual / sample.roots
    other = reference.space.likelihood.scale * reference.held_out_errors
    if not sample.proportional:
        return _excess(own, other, sample, doubt)
    own, other = y * np.exp(-own), y - other
    roots = [np.sqrt(y.mean() * values.clip(min=0)) for values in (y, own, other)]
    halfway = _excess(roots[0] - roots[1], roots[0] - roots[2], sample, doubt)
    whole = _excess(y - own, y - other, sample, doubt)
    return max(whole, halfway) if whole > 0 else halfway


def _excess(own: Array, other: Array, sample: Sample, doubt: float) -> float:
    """Compare two sets of errors by deviance. So many standard errors come off a loss."""
    own, other = np.square(own) * sample.weights, np.square(other) * sample.weights
    # One wild error must not be its own excuse, so chance is at most that between two like sets.
    chance = doubt * math.sqrt(min(np.var(own - other), 2 * np.var(other)) * len(own))
    total = min(own.sum(), max(own.sum() - chance, other.sum()))
    floor = EXACT * np.var(sample.y) * len(own)
    return len(own) * float(np.log((total + floor) / (other.sum() + floor)))


@memoised
def _cost_as_form(search: LawSearch, law: Law, model: LinearModel) -> float:
    """Cost a model's terms as a law is costed, with the law's kind of noise if that is better."""
    if model.dense or not 0 < model.n_terms <= _MOST_TERMS:
        return math.inf
    fits = [fit_form(form_of(model.members), search.samples()[0], 0)]
    # A law must not owe its lead to its noise, unless it is these very terms.
    if law.fit.sample.proportional and not set(linear_terms(law.fit.form)[1]) <= {*model.members}:
        forms = (form_of(model.members, intercept=has_one) for has_one in (True, False))
        fits += [fit_form(form, law.fit.sample, 0) for form in forms if search.n_sources() > 1]
    best = min(fits, key=law.cost.plain)
    total = law.cost.plain(best) + min(law.cost.conduct(best), 2 * law.cost.constant)
    total += sum(law.cost.tangle(part) for _, part in summands(best.form.formula))
    if law.fit.sample.proportional or search.n_sources() == 1:
        return total
    # As for any term, a gain that rests on the noisiest rows must be that many times as large.
    change = standard_rows((law.fit.fitted - best.fitted)[None])
    effect = model.design_effects(model.space.columns[:1], change)[0]
    excess = max(law.cost.price(law.fit.form) - law.cost.price(best.form), 0.0)
    return float(total - surcharge(excess, effect, len(change.T)))


def leaves_only_noise(curve: Curve) -> bool:
    """Tell whether a formula's residuals look independent along each column that it reads."""
    fit = curve.estimate.fit
    residual, count = fit.residual, len(fit.residual)
    if len(columns_of(fit.form.formula)) > 2:  # In more, a misfit too looks like noise along each.
        return False
    if fit.squares < EXACT * fit.sample.total or fit.spare_rows < 2:
        return fit.spare_rows >= 2
    for at in columns_of(fit.form.formula):
        order = np.argsort(fit.sample.columns.table[at], kind="stable")
        if von_neumann_ratio(residual[order]) < 1 - 2 / math.sqrt(count):
            return False
    return True
