"""Write command.md's two files of made-up patients, as a European spreadsheet would save them."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
n = 2005
height = rng.normal(1.72, 0.1, n).round(2)
weight = rng.normal(80, 15, n).clip(42).round(1)
age = rng.integers(20, 85, n)
smoker = rng.choice(["no", "former", "yes"], n, p=[0.45, 0.2, 0.35])
days = pd.to_timedelta(rng.integers(0, 700, n), "D")

# The rule to find: body mass index, and age for smokers only.
pressure = 45 + 2.8 * weight / height**2 + 0.5 * age * (smoker == "yes") + rng.normal(0, 3, n)

table = pd.DataFrame(
    {
        "patient": [f"P{number:04}" for number in range(1, n + 1)],
        "visit": (pd.Timestamp("2023-01-01") + days).strftime("%d.%m.%Y"),
        "clinic": rng.choice(["007", "012", "104"], n),
        "city": "Zürich",
        "age": age,
        "height": height,
        "weight (kg)": weight,
        "smoker": smoker,
        "pulse": np.where(rng.random(n) < 0.1, np.nan, rng.normal(72, 9, n).round()),
        "pressure": pressure.round(),
    }
).astype({"age": object})
table.loc[40, "age"] = "unknown"

style = {"sep": ";", "decimal": ",", "na_rep": "N/A", "float_format": "%g", "index": False}
old, new = table[:2000], table[2000:].drop(columns="pressure")
text = "Check-ups, exported 2025\n\n" + old.to_csv(lineterminator="\n", **style)
Path("patients.csv").write_text(text, encoding="cp1252", newline="\r\n")
new.rename(columns=str.upper).to_csv("new.csv", index=False)
