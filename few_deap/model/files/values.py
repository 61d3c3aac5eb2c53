"""Parameters and attributes as JSON. Whatever JSON lacks is an object whose ``type`` says what."""

import inspect
import math
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer, make_scorer

from ...gp.operators import BUILTIN, Operator, Unchecked
from ...losses import Loss
from .archive import Refusal, require
from .stand_ins import NotLoaded
from .trust import Trust, full_name, public_name

_DTYPE = re.compile(r"bool|u?int\d+|float\d+|str|bytes|object|(datetime|timedelta)64\[\w+\]")
_COLLECTIONS = {"tuple": tuple, "set": set}
_SCORER = type(get_scorer("r2"))
_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
#: Text arrays are as wide as their longest item, so a small file could ask for a vast one.
_MOST_CHARACTERS = 2**26


def encode(value: Any) -> Any:
    """Describe a value in JSON's terms."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | range | pd.Series | pd.Index):
        return [encode(item) for item in value]
    if type(value) in _COLLECTIONS.values():
        return {"type": type(value).__name__, "items": encode(list(value))}
    if isinstance(value, dict):
        return {"type": "dict", "items": [[encode(k), encode(v)] for k, v in value.items()]}
    if isinstance(value, bytes):
        return {"type": "bytes", "value": value.decode("latin-1")}
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    return _encode_object(value)


def _encode_array(array: np.ndarray[Any, Any]) -> dict[str, Any]:
    dtype = {"U": "str", "S": "bytes", "T": "object"}.get(array.dtype.kind, array.dtype.name)
    if not _DTYPE.fullmatch(dtype):
        return {"type": "unsaved", "name": f"an array of {dtype}"}
    items = (array.astype(np.int64) if array.dtype.kind in "mM" else array).ravel().tolist()
    return {"type": "array", "dtype": dtype, "shape": list(array.shape), "items": encode(items)}


def _encode_object(value: Any) -> Any:
    if isinstance(value, NotLoaded):
        return value.saved
    if isinstance(value, Operator):
        kinds = [kind.__name__ for kind in value.inputs]
        output = value.output.__name__
        return {"type": "operator", "name": value.name, "inputs": kinds, "output": output}
    if isinstance(value, np.random.RandomState):
        return {"type": "random_state", "state": encode(value.get_state(legacy=False))}
    if isinstance(value, np.random.Generator):
        return {"type": "generator", "state": encode(value.bit_generator.state)}
    if isinstance(value, partial):
        return {"type": "partial", "parts": encode([value.func, value.args, value.keywords])}
    if type(value) is _SCORER and (arguments := _scorer_arguments(value)) is not None:
        return {"type": "scorer", "parameters": encode_all(arguments)}
    if isinstance(value, type | np.ufunc) or inspect.isfunction(value):
        return {"type": "named", "name": public_name(value)}
    if (parameters := constructor_arguments(value)) is not None:
        name = public_name(type(value))
        return {"type": "object", "name": name, "parameters": encode_all(parameters)}
    return {"type": "unsaved", "name": full_name(type(value))}


def encode_all(values: Mapping[str, Any]) -> dict[str, Any]:
    """Encode the values of a mapping whose keys are text."""
    return {name: encode(value) for name, value in values.items()}


def _scorer_arguments(scorer: Any) -> dict[str, Any] | None:
    """Recover the call of ``make_scorer``. A scorer has no public way to tell it."""
    try:
        return {
            "score_func": scorer._score_func,
            "greater_is_better": scorer._sign > 0,
            "response_method": scorer._response_method,
            **scorer._kwargs,
        }
    except AttributeError:
        return None


def constructor_arguments(value: Any) -> dict[str, Any] | None:
    """Give what rebuilds an estimator, a splitter or the like, or None if that is not known.

    Defaults are left out, since they are what changes most between versions.
    """
    known = isinstance(value, Loss) or hasattr(value, "get_params") or hasattr(value, "split")
    if not (known or callable(value)):
        return None
    if inspect.isroutine(value):
        return None
    try:
        signature = inspect.signature(type(value)).parameters
    except (TypeError, ValueError):
        return None
    if hasattr(value, "get_params"):
        arguments = dict(value.get_params(deep=False))
    else:
        # The repeated splitters keep some of their arguments in `cvargs`.
        state = {**getattr(value, "__dict__", {}), **getattr(value, "cvargs", {})}
        if not state.keys() >= signature.keys():
            return None
        arguments = {name: state[name] for name in signature}
    return {
        name: argument
        for name, argument in arguments.items()
        if name not in signature or not _is_default(argument, signature[name].default)
    }


def _is_default(value: Any, default: Any) -> bool:
    simple = isinstance(value, str | int | float) and type(value) is type(default)
    return value is default or (simple and value == default)


class Decoder:
    """Rebuilds what `encode` described. It calls nothing that is not trusted."""

    def __init__(self, trust: Trust, operators: Mapping[str, Operator]) -> None:
        self.trust, self.operators = trust, operators

    def parameter(self, saved: Any) -> Any:
        """Decode a value or, if any part of it is out of reach, give a stand-in."""
        try:
            return self.decode(saved)
        except OutOfReach as error:
            return NotLoaded(saved, *error.args)

    def decode(self, saved: Any) -> Any:
        """Decode a value, or raise `OutOfReach`."""
        if isinstance(saved, list):
            return [self.decode(item) for item in saved]
        if not isinstance(saved, dict):
            return saved
        match saved["type"]:
            case "float":
                return float(saved["value"])
            case "bytes":
                return saved["value"].encode("latin-1")
            case "tuple" | "set":
                return _COLLECTIONS[saved["type"]](self.decode(saved["items"]))
            case "dict":
                return dict(self.decode(saved["items"]))
            case "array":
                return self._array(saved)
            case "operator":
                return self.operator(saved)
            case "random_state" | "generator":
                return _generator(saved["type"], self.decode(saved["state"]))
            case "partial":
                function, arguments, keywords = self.decode(saved["parts"])
                return partial(function, *arguments, **keywords)
            case "named":
                return self._find(saved["name"])
            case "scorer":
                return self._build("a scorer", make_scorer, saved["parameters"])
            case "object":
                kind = self._find(saved["name"])
                require(isinstance(kind, type), f"the class {saved['name']!r}")
                return self._build(saved["name"], kind, saved["parameters"])
        raise OutOfReach(str(saved.get("name", saved["type"])), "it cannot be saved")

    def operator(self, saved: Any) -> Operator:
        """Match a saved operator with the one that the user gave."""
        name = saved["name"]
        absent = NotLoaded(saved, f"the operator {name!r}", "pass it to load in operators=")
        wanted = Operator(name, absent, saved["inputs"], saved["output"])
        if name in BUILTIN:  # Only a primitive of DEAP's can have such a name.
            wanted = Unchecked(name, absent, wanted.inputs, wanted.output)
        given = self.operators.get(name, wanted)
        if (given.inputs, given.output) != (wanted.inputs, wanted.output):
            raise Refusal(
                f"the operator {name!r} was saved with the inputs {saved['inputs']} and the "
                f"output {saved['output']!r}, and the one in operators= has other types"
            )
        return given

    def _find(self, name: str) -> Any:
        try:
            return self.trust.find(name)
        except LookupError as error:
            raise OutOfReach(name, str(error)) from error

    def _build(self, name: str, make: Any, parameters: dict[str, Any]) -> Any:
        arguments = {key: self.decode(value) for key, value in parameters.items()}
        try:
            return make(**arguments)
        except (TypeError, ValueError) as error:
            raise OutOfReach(name, f"the installed version refuses it ({error})") from error

    def _array(self, saved: Any) -> np.ndarray[Any, Any]:
        require(_DTYPE.fullmatch(saved["dtype"]), "an array's type")
        items = self.decode(saved["items"])
        if saved["dtype"] == "object":
            return np.fromiter(items, object, len(items)).reshape(saved["shape"])
        require(all(isinstance(item, str | bytes | int | float) for item in items), "an array")
        if saved["dtype"] in ("str", "bytes"):
            require(max(map(len, items), default=0) * len(items) <= _MOST_CHARACTERS, "an array")
        return np.array(items, dtype=saved["dtype"]).reshape(saved["shape"])


class OutOfReach(Exception):
    """A name, and why it cannot be rebuilt here."""


def _generator(kind: str, state: dict[str, Any]) -> Any:
    require(state["bit_generator"] in _GENERATORS, "a random generator")
    if "pos" in state["state"]:  # NumPy indexes with these, and does not check them.
        require(0 <= state["state"]["pos"] <= 624, "a random generator")
    require(0 <= state.get("buffer_pos", 0) <= 4, "a random generator")
    bits = getattr(np.random, state["bit_generator"])(0)
    if kind == "generator":
        bits.state = state
        return np.random.Generator(bits)
    generator = np.random.RandomState(bits)
    generator.set_state(state)
    return generator
