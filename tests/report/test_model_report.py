import base64
from functools import partial
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from few_deap.report import plot_feature, plot_feature_map
from few_deap.report.model_report import model_report
from few_deap.report.page import picture


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.attributes = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def page(classifier, table, band):
    scores = [["Test", "raw columns", "features"], ["accuracy", "0.5000", "0.7500"]]
    shown = {"facts": ["<b>.csv"], "notes": ['"><a href=x>'], "test_scores": scores}
    return Parsed(model_report(classifier, rows=(table, band), **shown))


def pictures(page):
    sources = [value for name, value in page.attributes if name == "src"]
    assert all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    return [ElementTree.fromstring(base64.b64decode(source.split(",")[1])) for source in sources]


def test_the_report_holds_scores_formulas_and_coefficients(page, classifier):
    assert {"0.5000", "0.7500", *classifier.features_["formula"]} <= set(page.texts)
    assert {f"{value:.6g}" for value in classifier.coef_.ravel()} <= set(page.texts)


def test_names_and_values_never_become_markup(page):
    assert page.tags.isdisjoint({"script", "i", "u", "b", "a", "high", "link"})
    names = {name for name, _ in page.attributes}
    assert names == {"lang", "charset", "http-equiv", "content", "name", "class", "alt", "src"}
    assert {"<b>.csv", '"><a href=x>', "Coefficient for <high>"} <= set(page.texts)


def test_the_pictures_are_inside_and_show_names_as_they_are(page):
    drawn = pictures(page)
    assert len(drawn) == 11  # five effects, importances, calibration, ROC, two maps, the history
    texts = {text for svg in drawn for text in svg.itertext()}
    assert {r"$\a$", r"$\y$ <u>", "_low", r"$\mid$ $\x$", "<high>"} <= texts


@pytest.mark.parametrize("plot", [plot_feature, plot_feature_map])
def test_a_regressors_names_are_plain_too(plot, regressor, table, amount, formulas):
    draw = partial(plot, regressor, table, amount, feature=formulas["both"])
    (drawn,) = pictures(Parsed(picture(draw, "", 6, 5)))
    levels = {r"$\red$", "<i>色\\x01"} if plot is plot_feature_map else set()
    assert {r"$\y$ <u>", *levels} <= set(drawn.itertext())
