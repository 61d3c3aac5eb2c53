"""Run peer.py in a peer's own environment, and score its answer."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import suites
from baselines import for_others
from problems import Split

#: For each peer, the values of `Split.classification` that it is set up for.
PEERS = {
    "release": (True, False),
    "ebm": (True, False),
    "few_original": (True,),
    "gplearn": (True,),
    "openfe": (True,),
    "operon": (False,),
}


def run_peer(
    python: Path, name: str, options: dict[str, Any], timeout: float | None, split: Split
) -> dict[str, Any]:
    """Give the record of one fit."""
    if split.classification not in PEERS[name]:
        task = "regression" if split.classification else "classification"
        raise ValueError(f"{name} is set up for {task} only.")
    # The release reads dates and exposures itself.
    given, weights, factor = (split, None, 1.0) if name == "release" else for_others(split)
    with tempfile.TemporaryDirectory() as folder:  # OpenFE writes into the working directory.
        _write(Path(folder), given, weights)
        command = [python, Path(__file__).resolve().with_name("peer.py"), name, json.dumps(options)]
        record = _call(command, Path(folder), timeout)
    if "error" in record:
        return record
    predicted = np.array(record.pop("predictions"))
    if not split.classification:
        predicted = factor * predicted
    elif split.task != "class":
        predicted = np.unique(split.y_train)[predicted.astype(int)]
    return record | {"score": suites.score(split, predicted)}


def _write(folder: Path, split: Split, weights: np.ndarray | None) -> None:
    """Write what a peer may see, as text that every version of pandas reads."""
    X, y = split.X_train, split.y_train
    X.to_csv(folder / "train.csv", index=False)
    split.X_test.to_csv(folder / "test.csv", index=False)
    job = {
        "y": (np.unique(y, return_inverse=True)[1] if split.classification else y).tolist(),
        "exposure": split.exposure,
        "weights": None if weights is None else weights.tolist(),
        "dates": list(X.select_dtypes("datetime")),
        "texts": list(X.select_dtypes(exclude=["number", "bool", "datetime"])),
        **{name: getattr(split, name) for name in ("seed", "classification", "task")},
    }
    (folder / "job.json").write_text(json.dumps(job))


def _call(command: list[Any], folder: Path, timeout: float | None) -> dict[str, Any]:
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    # With our PYTHONPATH, the release's environment could import this checkout.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=inherited | threads,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            errors = process.communicate(timeout=timeout)[1].decode(errors="replace")
        except subprocess.TimeoutExpired:
            return {"error": f"unfinished after {timeout:g} s", "unfinished": True}
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # A peer's own workers too.
    if not (answer := folder / "answer.json").exists():
        raise RuntimeError(f"the peer ended with status {process.returncode}: {errors[-300:]}")
    return json.loads(answer.read_text())
