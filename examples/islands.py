"""Evolve three islands, pass a migrant round the ring, and resume from a checkpoint."""

import pickle
from pathlib import Path

from deap.tools import migRing, selBest, selWorst

from few_deap import eaFEW, gp, make_toolbox, to_estimator, tools
from few_deap.datasets import make_planted

X, y, columns = make_planted("sine_of_product", 400, 8, random_state=0)
toolbox, best = make_toolbox(X, y, random_state=0), tools.BestEnsemble()
islands = [toolbox.population(n=16) for _ in range(3)]

for island in islands:
    eaFEW(island, toolbox, ngen=2, best=best)
migRing(islands, 1, selBest, selWorst)
scores = [toolbox.evaluate_ensemble(island).score for island in islands]
Path("checkpoint.pkl").write_bytes(pickle.dumps((islands, toolbox.rng.getstate())))

# Another process would start here. The same seed gives the same validation splits.
toolbox = make_toolbox(X, y, random_state=0)
islands, state = pickle.loads(Path("checkpoint.pkl").read_bytes())
toolbox.rng.setstate(state)
for island, score in zip(islands, scores, strict=True):
    _, logbook = eaFEW(island, toolbox, ngen=1, best=best)
    print(f"saved: {score:.6f}  resumed: {logbook[0]['score']:.6f}")

formulas = [set(map(gp.to_text, island)) for island in islands]
print("Formulas on every island:", len(set.intersection(*formulas)))
print("Planted:", *columns)
print(to_estimator(best).summary())
