"""Files that commit 4a2401e wrote, under scikit-learn 1.9.1.

Never write them again: they stand for the files that users hold.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from few_deap import gp, load

FOLDER = Path(__file__).with_name("version_2")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
ROWS = pd.DataFrame(EXPECTED["rows"]).assign(born=lambda rows: pd.to_datetime(rows["born"]))
HYPOT = gp.Operator("hypot", np.hypot, (float, float), float)


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_file_opens_whole_and_predicts_what_it_did(name, tmp_path):
    expected, old = EXPECTED["models"][name], load(FOLDER / f"{name}.few", operators=[HYPOT])
    old.save(tmp_path / "again.few")
    for model in (old, load(tmp_path / "again.few", operators=[HYPOT])):
        assert model.get_feature_names_out().tolist() == expected["formulas"]
        assert model.front_["formulas"].tolist() == expected["front"]
        found = {
            "transform": model.transform(ROWS),
            "predict": model.predict(ROWS),
            "smallest": model.at(int(model.front_["terms"].min())).predict(ROWS),
        }
        if "predict_proba" in expected:
            found["predict_proba"] = model.predict_proba(ROWS)
        if "predict_survival_function" in expected:
            found["predict_survival_function"] = model.predict_survival_function(ROWS, [0.5, 1])
        for method, values in found.items():
            if values.dtype.kind == "f":
                np.testing.assert_allclose(values, expected[method], rtol=1e-10, atol=1e-12)
            else:
                assert values.tolist() == expected[method]
