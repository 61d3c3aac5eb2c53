"""The numbers of the guided search, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The numbers that decide what the guided search prefers, and how much work it does.

    Penalties are in units of deviance, where one useless parameter gains 1 on average. Shares are
    of the loss: of what is left for least squares, and of the intercept's for classes. They keep
    a long table from collecting effects that are significant but negligible.

    Parameters
    ----------
    discount : float, default=2.5
        Taken off each term's penalty: a model has several, and their order is no choice.
    entry_penalty : float, default=6
        Paid once by a model with any engineered term. It keeps tables of noise empty.
    constant_penalty, digit_penalty : float, default=3.5 and 2
        For a fitted constant, and for each of its digits after the first.
    nesting_penalty : float, default=3
        For a function inside a function, which is harder to read than its odds suggest.
    term_share, node_share : float, default=0.0005 and 0.0002
        What each term, and each further node, must explain.
    free_length : float, default=5
        The length up to which a formula reads at a glance.
    length_share : float, default=0.001
        Times the square of the excess length, so that cramming does not meet a cap on terms.
    exotic_share : float, default=0.02
        By how much a sine or an XOR must beat the best formula without one. Powers, exponentials
        and ``tanh`` pay a part of it.
    pole_share : float, default=6
        For dividing across zero. Only a law cuts the loss by a factor of e**6.
    dense_share : float, default=0.01
        By how much all raw columns under one ridge must beat a few terms.
    standard_errors : float, default=1
        A smaller model is chosen if it is within this many standard errors of the best.
    negligible_share : float, default=0.002
        Or if it explains at most this share of the target less, and has nearly the same loss.
    least_rows : int, default=5
        A term must differ from its commonest value on this many rows.
    most_terms : int, default=40
        The largest model of the front, other than the one with all raw columns.
    most_nodes : int, default=40
        The largest formula.
    max_depth : int, default=5
        The depth limit where the user sets none. Laws need the room; penalties keep others flat.
    elite_share : float, default=0.5
        The most of the population that members of the front may take.
    precise_share : float, default=0.05
        If the best model leaves less of the loss than this, there may be a law. Emitters then try
        many more formulas on fewer rows.
    """

    discount: float = 4.5
    entry_penalty: float = 9.0
    constant_penalty: float = 3.5
    digit_penalty: float = 2.0
    nesting_penalty: float = 3.0
    dense_penalty: float = 4.0
    dense_terms: int = 20
    term_share: float = 0.0002
    node_share: float = 0.00025
    digit_share: float = 0.0003
    operator_share: float = 0.0003
    interaction_share: float = 0.002
    free_length: float = 5.0
    length_share: float = 0.001
    constant_share: float = 0.006
    exotic_share: float = 0.025
    crowding_share: float = 0.00005
    cancelling_share: float = 0.015
    optimism: float = 0.1
    frugal_share: float = 0.08
    pole_share: float = 6.0
    standard_errors: float = 1.0
    least_rows: int = 5
    most_terms: int = 40
    most_nodes: int = 40
    max_depth: int = 5
    elite_share: float = 0.5
    precise_share: float = 0.05


DEFAULT = Settings()
