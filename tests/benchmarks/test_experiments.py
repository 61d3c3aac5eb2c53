import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis


def command(folder, words):
    return [str(folder), "--results", str(folder / "results.jsonl"), *words.split()]


def test_friedman_and_nemenyi_on_worked_values(script):
    scores = pd.DataFrame([[0.1, 0.9, 0.5]] * 11, columns=["worst", "best", "middle"])
    p_value, ranks, pairs = script("significance").friedman(scores)
    assert list(ranks.items()) == [("best", 1), ("middle", 2), ("worst", 3)]
    assert p_value == pytest.approx(chi2.sf(2 * 11, 2))
    # One rank is sqrt(11 / 2) = 2.345 standard errors, and the 5% point for three is 2.343.
    assert pairs.loc["best", "middle"] == pytest.approx(0.05, abs=0.001)
    assert 1 < pairs.loc["best", "worst"] / (2 * norm.sf(2 * 5.5**0.5)) <= 3


@pytest.mark.slow
def test_the_study_pairs_every_setting(script, folder, capsys):
    words = "--tables first --seeds 1 --learners tree --populations 4 --generations 1"
    script("study").main([*command(folder, words), "--plots", str(folder)])
    output = capsys.readouterr().out
    assert re.search(r"r2 +silhouette +4 ", output)
    assert re.search(r"tournament +crowding +3 ", output)
    assert len(list(folder.glob("study_*.png"))) == 2


@pytest.mark.slow
def test_the_comparison_tunes_on_a_grid_and_tests_the_ranks(script, folder, capsys):
    words = "--methods nb knn tree m4gp:generations=1,population_size=6 --tuned --max-settings 2"
    script("comparison").main([*command(folder, words), "--plots", str(folder)])
    output = capsys.readouterr().out
    assert "knn_grid2" in output[output.index("Friedman p") :]
    assert "m4gp" in output[output.index("Friedman p") :]
    assert len(list(folder.glob("comparison*.png"))) == 2


def test_every_published_grid_names_real_parameters(script, folder):
    comparison, split = script("comparison"), script("problems").in_folder(folder)[0].split(0)
    for name in comparison.GRIDS:
        search = comparison.tuned(name, 100, split)
        assert set(search.param_distributions) <= set(search.estimator.get_params())


@pytest.mark.slow
def test_the_epistasis_example_counts_finds(script, folder, capsys):
    found, blind = (f"paper:output_type=bool,max_depth=1,generations={n}" for n in (5, 0))
    blind += ',population_size=1,operators=["NOT"]'
    script("epistasis").main(command(folder, f"--tables first --seeds 2 --methods {found} {blind}"))
    output = capsys.readouterr().out
    assert re.search(re.escape(found) + r" +2( +\d){2}( +2){2}\n", output)
    assert re.search(re.escape(blind) + r"( +0){5}\n", output)


@pytest.mark.parametrize("selection", ["tournament", "lexicase"])
@pytest.mark.slow
def test_m4gp_finds_an_interaction(script, folder, selection):
    split = script("problems").in_folder(folder)[0].split(0)
    options = f"population_size=30,generations=8,selection={selection}"
    assert script("methods").method(f"m4gp:{options}")(split)["score"] == 1


def test_m4gps_classifier_is_linear_discriminant_analysis(script, folder):
    script("methods").make_model("m4gp", None)
    rng, codes = np.random.default_rng(0), np.arange(90) % 3
    features = (rng.normal(size=(90, 3)) + np.eye(3)[codes]) @ rng.normal(size=(3, 3))
    expected = LinearDiscriminantAnalysis().fit(features, codes).predict(features)
    assert (script("m4gp").Centroids(features, codes).nearest(features) == expected).all()


@pytest.mark.slow
def test_the_timing_commands_run(script, folder, capsys):
    script("speed").main(["lexicase", "--pool", "10", "--cases", "5"])
    script("speed").main(["transform", "--rows", "20000", "--repeats", "1"])  # Compares the sides.
    script("speed").main(["share", str(folder), "--tables", "first", "--generations", "1"])
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 1
    script("scale").main(["tiles", "--rows", "20", "--columns", "1500", "--repeats", "1"])
    assert "6 tiles" in capsys.readouterr().out
