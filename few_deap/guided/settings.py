"""The numbers of the guided search, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The numbers that decide what the guided search prefers, and how much work it does.

    Penalties are in units of deviance, where one useless parameter gains 1 on average. Shares are
    of the loss that is left, or for classes of a fixed part of the intercept's. They keep
    a long table from collecting effects that are significant but negligible.

    Parameters
    ----------
    discount : float, default=4
        Taken off each term's penalty: a model has several, and their order is no choice.
    entry_penalty : float, default=9
        Paid once by a model with any engineered term. It keeps tables of noise empty.
    constant_penalty, digit_penalty : float, default=3.5 and 2
        For a fitted constant, and for each of its digits after the first.
    nesting_penalty : float, default=3
        For a function inside a function, which is harder to read than its odds suggest.
    wave_penalty : float, default=6
        Times the log of a sine's half cycles: the more there are, the more frequencies could fit.
    dense_penalty, dense_share : float, default=4 and 0.01
        By how much all raw columns under one ridge must beat a few terms.
    level_share : float, default=0.01
        Such a model pays this for each level of a category, since sets of levels say it shorter.
    dense_terms : int, default=20
        Such a model counts as at most this many terms, or tables of pixels could not have one.
    term_share, node_share, interaction_share : float, default=0.0002, 0.00025 and 0.0015
        What each term, each further node and each further column must explain. They count more
        the less is left to explain, so that nobody gets a term for the fourth digit of R².
    crowding_share : float, default=0.00003
        Times the square of the number of terms: each further one is harder to take in.
    operator_share, digit_share : float, default=0.0003
        For each of a formula's first operators, and each digit. Near ties go to the plainest.
    free_length : float, default=5
        The length up to which a formula reads at a glance.
    length_share, constant_share : float, default=0.001 and 0.006
        Times the square of the excess length, and of the number of constants after the first.
    exotic_share : float, default=0.025
        By how much a sine must beat the best formula without one. XOR, powers, exponentials and
        ``tanh`` pay a part of it.
    pole_share : float, default=6
        For dividing across zero. Only a law cuts the loss by a factor of e**6.
    cancelling_share : float, default=0.015
        For terms that are large beside their sum, whose coefficients cannot be read alone.
    clash_share : float, default=0.004
        For two terms that give one column different forms, or whose sets share levels.
    proxy_share : float, default=0.004
        For a formula on a column that nearly repeats an earlier one, so that fits agree on one.
    step_share : float, default=0.008
        For a cut of a continuous column, where the target is an amount: those seldom jump.
    cap_share : float, default=0.01
        For a hinge that is nearly always on. It is a line with a patch for a few rows.
    reference_share : float, default=0.003
        For a set that holds the reference level, since its complement says the same.
    parsimony_share : float, default=0.08
        For each node, in the small rival where there may be a law. Without noise any correction
        pays for itself, and the short formulas that lead to a law would die out.
    standard_errors : float, default=1
        A smaller model is chosen if it is within this many standard errors of the best.
    optimism : float, default=0.1
        The part of the correction for multiple tests that still counts in that comparison.
    short_nodes : int, default=7
        A longer formula stands in a small or capped model only if the best model has it too.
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

    discount: float = 4.0
    entry_penalty: float = 9.0
    constant_penalty: float = 3.5
    digit_penalty: float = 2.0
    nesting_penalty: float = 3.0
    dense_penalty: float = 4.0
    dense_share: float = 0.01
    level_share: float = 0.01
    dense_terms: int = 20
    term_share: float = 0.0002
    node_share: float = 0.00025
    digit_share: float = 0.0003
    operator_share: float = 0.0003
    interaction_share: float = 0.0015
    free_length: float = 5.0
    length_share: float = 0.001
    constant_share: float = 0.006
    exotic_share: float = 0.025
    crowding_share: float = 0.00003
    cancelling_share: float = 0.015
    clash_share: float = 0.004
    proxy_share: float = 0.004
    step_share: float = 0.008
    cap_share: float = 0.01
    reference_share: float = 0.003
    wave_penalty: float = 6.0
    optimism: float = 0.1
    parsimony_share: float = 0.08
    pole_share: float = 6.0
    standard_errors: float = 1.0
    least_rows: int = 5
    most_terms: int = 40
    most_nodes: int = 40
    short_nodes: int = 7
    max_depth: int = 5
    elite_share: float = 0.5
    precise_share: float = 0.05


DEFAULT = Settings()
