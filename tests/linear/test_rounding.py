import math

import numpy as np
import pytest

from few_deap.data.scaling import standardise
from few_deap.linear.rounding import digits, law_coefficients, roundest, simplest


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (37, 44, 40),
        (41, 48, 45),
        (-3, 2, 0),
        (1976.2, 1978.1, 1977),
        (-0.47, -0.31, -0.4),
        (3, 4, 3),
    ],
)
def test_the_roundest_number_of_an_interval(low, high, expected):
    assert roundest(low, high) == expected


def test_constants_rank_by_how_simple_they_are():
    counts = [digits(value) for value in (300, 2.5, 2.7, 2 * math.pi, 6.28, 6.283)]
    assert counts == sorted(set(counts))


def coefficients(X, y):
    outputs = X.copy()
    return law_coefficients(outputs, *standardise(outputs, None), y, None)


def test_a_noisy_law_gets_its_round_coefficients_and_no_intercept():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (1000, 3))
    y = X @ [0.5, -2, 1 / (4 * math.pi)] + 0.001 * rng.normal(size=1000)
    assert coefficients(X, y) == pytest.approx([0, 0.5, -2, 1 / (4 * math.pi)], abs=1e-11)
    assert coefficients(X, y + 0.3)[0] == 0.3


def test_digits_that_the_rows_support_are_kept():
    X = np.random.default_rng(0).uniform(1, 5, (100, 1))
    assert coefficients(X, 9.80665 * X[:, 0]).tolist() == [0, 9.80665]


def test_a_noisy_table_is_no_law():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1))
    assert coefficients(X, X[:, 0] + rng.normal(size=100)) is None


@pytest.mark.filterwarnings("error")
def test_a_value_that_the_data_pins_down_stays_without_a_warning():
    values, matrix = np.array([123456.75]), np.array([[1e305]])
    assert simplest(values, matrix, [{0.0: 1}], lambda extra: extra, (9, 4.6)).tolist() == [
        123456.75
    ]
