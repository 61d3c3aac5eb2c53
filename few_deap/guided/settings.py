"""The numbers of the guided search, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The numbers that decide what the guided search prefers, and how much work it does.

    Penalties are in units of deviance, where one useless parameter gains 1 on average. Shares are
    of the loss that is left, or for classes of a fixed part of the intercept's. They keep
    a long table from collecting effects that are significant but negligible. Each operator's own
    prices are on its record.
    """

    entry_penalty: float = 5.0
    constant_penalty: float = 3.5
    digit_penalty: float = 2.0
    digit_share: float = 0.0003
    wave_penalty: float = 6.0
    term_share: float = 0.0009
    node_share: float = 0.00018
    column_share: float = 0.0005
    rarity_share: float = 0.025
    mixing_penalty: float = 3.0
    mixing_rarity: float = 0.3
    free_length: float = 5.0
    length_share: float = 0.001
    constant_share: float = 0.006
    crowding_share: float = 0.00001
    pole_share: float = 6.0
    dense_terms: int = 25
    least_gain: float = 0.1
    scrutiny: float = 0.25
    block_penalty: float = 8.0
    occam: float = 0.5
    dense_share: float = 0.04
    parsimony: float = 320.0
    least_rows: int = 5
    most_terms: int = 40
    most_nodes: int = 40
    short_nodes: int = 7
    max_depth: int = 5
    elite_share: float = 0.5
    precise_share: float = 0.05


DEFAULT = Settings()
