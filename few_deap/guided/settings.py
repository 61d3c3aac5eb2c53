"""The numbers of the guided search, in one place."""

from dataclasses import dataclass, fields

from ..options import check_count, check_real


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The numbers that decide what the guided search prefers, and how much work it does.

    Penalties are in units of deviance, where one useless parameter gains 1 on average. Shares are
    of the loss that is left, or for classes of a fixed part of the intercept's. They keep
    a long table from collecting effects that are significant but negligible. Each operator's own
    prices are on its record.

    Parameters
    ----------
    entry_penalty : float, default=5
        Paid once by a model with any formula. It keeps tables of noise empty.
    constant_penalty, digit_penalty, digit_share : float, default=5, 2 and 0.0003
        For a fitted constant, and for its further digits, so that knots are round.
    wave_penalty : float, default=6
        Times the log of a sine's half cycles: the more there are, the more frequencies could fit.
    mixing_penalty, mixing_rarity : float, default=3 and 0.3
        For adding or comparing different columns, which seldom have the same unit. A fraction
        within a fraction pays twice.
    term_share, node_share, column_share : float, default=0.001, 0.00018 and 0.0005
        What each term, each further node and each further column must explain. They count more
        the less is left to explain, so that nobody gets a term for the fourth digit of R².
    crowding_share : float, default=0.00001
        Times the square of the number of terms: each further one is harder to take in.
    rarity_share : float, default=0.025
        By how much a sine must beat the best formula without one. Other operators pay a part.
    free_length : float, default=5
        The length up to which a formula reads at a glance.
    length_share, constant_share : float, default=0.001 and 0.006
        Times the square of the excess length, and of the number of constants after the first.
    cancelling_share, free_cancelling : float, default=0.015 and 10
        For terms whose variances are so many times their sum's, and cannot be read alone. A product
        and its main effects stay below that.
    pole_share : float, default=6
        For dividing across zero. Only a law cuts the loss by a factor of e**6.
    ridge_weight : float, default=0.5
        The part of a ridge's code length that counts. Real tables have many weak effects.
    block_penalty : float, default=8
        For a ridge with bends, with products, or with the columns on another scale.
    least_gain : float, default=0.1
        How much closer to the reference model a raw column must bring the result.
    scrutiny : float, default=0.33
        The part of its code length that a formula pays there, unless the reference has it too.
    promise : float, default=0.7
        The part of its price that a formula must gain as it stands, for its constants to be worth
        fitting. Near a law every formula is fitted, since a poor one may be a step on the way.
    parsimony : float, default=320
        The factor on length in the small rival, where there may be a law. Without noise any
        correction pays for itself, and the short formulas that lead to a law would die out.
    precise_share : float, default=0.05
        If the best model leaves less of the loss than this, there may be a law. Emitters then try
        many more formulas on fewer rows.
    tempering_rows, most_tempered_rows : int, default=60 and 180
        A whole formula's prices grow by their own size for each so many rows, up to so many. Real
        residuals are never quite independent, and would otherwise pay for any small correction.
    operator_weight : float, default=0.5
        The part of an operator's penalty that it pays in a whole formula, where few are tried.
    kink_penalty : float, default=10
        What is added there for a hinge, a test or a rare function.
    joining_penalty : float, default=1.5
        A formula that is no product of powers and exponentials must lead by the price of so many
        more constants for each further use of a column. Otherwise few rows get a tangle of noise.
    noise_penalty : float, default=3
        For taking errors to be proportional, less the range of the target's logarithm.
    fault_penalty : float, default=3
        For a pole, a turn or a change of sign just past the rows, which nothing in them shows.
    patch_share : float, default=0.3
        A further summand in the same column must add this share of the evidence that the best
        single curve has.
    law_share : float, default=0.15
        A whole formula that leaves this share must predict as well as the reference model. One
        that leaves more must do better, unless the table has a single column.
    most_exponent : float, default=13
        A higher power only imitates an exponential.
    least_rows : int, default=5
        A term, and each test in it, must make a difference on this many rows.
    most_terms : int, default=40
        The largest model of the front, other than the one with all raw columns.
    most_nodes : int, default=40
        The largest formula.
    short_nodes : int, default=7
        A longer formula stands in a model of the front only if the reference has it too.
    max_depth : int, default=5
        The depth limit where the user sets none. Laws need the room; penalties keep others flat.
    elite_share : float, default=0.5
        The most of the population that members of the front may take.
    """

    entry_penalty: float = 5.0
    constant_penalty: float = 5.0
    digit_penalty: float = 2.0
    digit_share: float = 0.0003
    wave_penalty: float = 6.0
    mixing_penalty: float = 3.0
    mixing_rarity: float = 0.3
    term_share: float = 0.001
    node_share: float = 0.00018
    column_share: float = 0.0005
    crowding_share: float = 0.00001
    rarity_share: float = 0.025
    free_length: float = 5.0
    length_share: float = 0.001
    constant_share: float = 0.006
    cancelling_share: float = 0.015
    free_cancelling: float = 10.0
    pole_share: float = 6.0
    ridge_weight: float = 0.5
    block_penalty: float = 8.0
    least_gain: float = 0.1
    scrutiny: float = 0.33
    promise: float = 0.7
    parsimony: float = 320.0
    precise_share: float = 0.05
    tempering_rows: int = 60
    most_tempered_rows: int = 180
    operator_weight: float = 0.5
    kink_penalty: float = 10.0
    joining_penalty: float = 1.5
    noise_penalty: float = 3.0
    fault_penalty: float = 3.0
    patch_share: float = 0.3
    law_share: float = 0.15
    most_exponent: float = 13.0
    least_rows: int = 5
    most_terms: int = 40
    most_nodes: int = 40
    short_nodes: int = 7
    max_depth: int = 5
    elite_share: float = 0.5

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if field.type is int:
                check_count(name, value, 1)
            else:
                check_real(name, value, 0, 1 if name in ("elite_share", "precise_share") else 1e100)


DEFAULT = Settings()
