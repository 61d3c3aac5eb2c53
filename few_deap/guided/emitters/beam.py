"""Pick a few rows of a large matrix that together explain a target, by beam search."""

from dataclasses import dataclass

import numpy as np

from ...gp.operators import Array

#: Single precision cannot tell a smaller share of the target from none.
FLOOR = 1e-9
#: The deviance that one unit of a formula's cost must earn.
_COST = 4.0


@dataclass(frozen=True)
class Pick:
    """Some rows, and the share of the target that they leave."""

    rows: tuple[int, ...]
    left: float
    objective: float


def beam_search(
    candidates: Array, costs: Array, base: Array, target: Array, *, width: int, depth: int
) -> list[Pick]:
    """List the best picks of up to ``depth`` rows beside the ``base`` rows, the best first.

    ``candidates`` is overwritten.
    """
    n_rows = len(target)
    vectors, sizes, _ = np.linalg.svd(base.T, full_matrices=False)
    basis = vectors[:, sizes > 1e-9 * sizes[0]].T
    whole = (
        float(np.square(target - target @ base[0] / (base[0] @ base[0]) * base[0]).sum()) + 1e-300
    )
    target = (target - basis @ target @ basis) / np.sqrt(whole)
    before = np.einsum("mn,mn->m", candidates, candidates)
    candidates -= (candidates @ basis.T.astype(np.float32)) @ basis.astype(np.float32)
    lengths = np.einsum("mn,mn->m", candidates, candidates)
    scales = np.where(lengths > 1e-9 * before, 1 / np.sqrt(lengths + 1e-30), 0).astype(np.float32)

    def pick(rows: tuple[int, ...]) -> tuple[Pick, Array, Array]:
        own = np.linalg.qr(candidates[list(rows)].astype(np.float64).T)[0].T
        residual = target - own @ target @ own
        left = float(residual @ residual)
        objective = n_rows * np.log(left + FLOOR) + _COST * (costs[list(rows)] + 1).sum()
        return Pick(rows, left, float(objective)), own, residual

    beam = [pick(())]
    found = [beam[0][0]]
    for level in range(depth):
        if beam[0][0].left < 10 * FLOOR or not len(candidates):
            break
        probes = np.concatenate([np.vstack([residual, own]) for _, own, residual in beam])
        products = (probes.astype(np.float32) @ candidates.T * scales).reshape(
            len(beam), level + 1, -1
        )
        np.square(products, out=products)
        lefts = np.array([one.left for one, _, _ in beam], dtype=np.float32)[:, None]
        remaining = 1 - products[:, 1:].sum(axis=1)
        left = lefts - np.where(remaining > 1e-5, products[:, 0] / remaining, 0)
        spent = np.array([costs[list(one.rows)].sum() for one, _, _ in beam], dtype=np.float32)
        scores = n_rows * np.log(np.maximum(left, 1e-5 * lefts)) + _COST * (
            spent[:, None] + costs.astype(np.float32)
        )
        count = min(3 * width if len(beam) == 1 else 6, scores.shape[1])
        tops = np.argpartition(scores, count - 1, axis=1)[:, :count]
        options = sorted((scores[i, j], i, j) for i in range(len(beam)) for j in tops[i].tolist())
        rows = dict.fromkeys(tuple(sorted({*beam[i][0].rows, j})) for _, i, j in options)
        grown = [pick(one) for one in list(rows)[: 2 * width] if len(one) == level + 1]
        # Picks that differ only by the base leave the same share.
        distinct: dict[str, tuple[Pick, Array, Array]] = {}
        for state in sorted(grown, key=lambda state: state[0].objective):
            distinct.setdefault(f"{state[0].left + FLOOR:.3e}", state)
        if not (beam := list(distinct.values())[:width]):
            break
        found += [one for one, _, _ in beam[: 3 if level else 5]]
    return sorted(found, key=lambda one: one.objective)
