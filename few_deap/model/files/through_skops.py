"""A fitted learner to bytes and back, with skops, which is imported only here."""

import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from .archive import LEARNER, Refusal, check_size, require
from .indices import CHECKED_TYPES, TREE, check_boosting, check_indices
from .trust import OWN_LEARNERS, Trust

_SCHEMA = "schema.json"
#: Boosting's losses and bins, which only newer releases of skops trust.
_BOOSTING_PARTS = re.compile(
    r"sklearn\._loss\.(link\.(Interval|\w+Link|\w+Logit)|loss\.(?!Cy)\w+(Loss|Error))"
    r"|(sklearn\._loss\.)?_loss\.Cy\w+"
    r"|sklearn\.ensemble\._hist_gradient_boosting\.binning\._BinMapper"
)


class Untrusted(Refusal):
    """The learner holds types that the user must vouch for."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"its learner holds types that are not trusted: {', '.join(map(repr, names))}. If you "
            "trust the file and those types, name them in trusted= (for the command, --trust)"
        )
        self.names = names


def dumps(learner: Any) -> bytes:
    """Write a learner."""
    import skops.io

    try:
        content = bytes(skops.io.dumps(learner))
    except Exception as error:  # skops passes on whatever an object raises.
        raise Refusal(f"skops cannot write {type(learner).__name__} ({error})") from error
    for node in _nodes(_schema(content)):
        if node.get("__loader__") == "FunctionNode" and node["__class__"] == "<lambda>":
            raise Refusal("its learner holds a lambda. Use a function defined in a module")
    return content


def loads(content: bytes, trust: Trust) -> Any:
    """Read a learner, and check it before any of it runs."""
    import skops.io

    _check_schema(content)
    content = _with_current_modules(content)
    found = skops.io.get_untrusted_types(data=content)
    known = {*CHECKED_TYPES, *OWN_LEARNERS, *trust.given}
    if unknown := [
        name for name in found if name not in known and not _BOOSTING_PARTS.fullmatch(name)
    ]:
        raise Untrusted(unknown)
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        learner = skops.io.loads(content, trusted=found)
    if unknown := [name for name in check_indices(learner) if name not in trust.given]:
        raise Untrusted(unknown)
    check_boosting(learner)
    return learner


def bare_state(content: bytes) -> Any:
    """Read a learner as dicts, lists and arrays. None of its classes is imported or built."""
    _check_schema(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:

        def bare(node: dict[str, Any]) -> Any:
            match node["__loader__"]:
                case "ObjectNode" | "TreeNode" if "content" in node:
                    return bare(node["content"])
                case "DictNode":
                    return {key: bare(part) for key, part in node["content"].items()}
                case "ListNode" | "TupleNode":
                    return [bare(part) for part in node["content"]]
                case "JsonNode":
                    return json.loads(node["content"])
                case "NdArrayNode" if "file" in node:
                    return np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            return node["__class__"]

        return bare(_schema(content))


def _with_current_modules(content: bytes) -> bytes:
    """Point skops, which imports a class by its saved module, to where our learners are now."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        schema, moved = json.loads(archive.read(_SCHEMA)), False
        for node in _nodes(schema):
            kind = OWN_LEARNERS.get(f"{node.get('__module__')}.{node.get('__class__')}")
            if kind is not None and node["__module__"] != kind.__module__:
                node["__module__"], node["__class__"], moved = kind.__module__, kind.__name__, True
        if not moved:
            return content
        check_size(LEARNER, sum(entry.file_size for entry in archive.infolist()))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as renamed:
            for name in dict.fromkeys(archive.namelist()):
                member = json.dumps(schema) if name == _SCHEMA else archive.read(name)
                renamed.writestr(name, member)
    return buffer.getvalue()


def _check_schema(content: bytes) -> None:
    """Check what skops would act on before `check_indices` can."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Uncompressed, the members cannot unpack to more than the bytes at hand.
        require(all(e.compress_type == zipfile.ZIP_STORED for e in archive.infolist()), LEARNER)
        nodes = [node for node in _nodes(_schema(content)) if "__loader__" in node]
        # A member is unpacked once for each node that names it.
        files = [archive.getinfo(node["file"]) for node in nodes if "file" in node]
        check_size(LEARNER, sum(entry.file_size for entry in files))
        for node in nodes:
            if node["__loader__"] == "TreeNode":
                _check_tree_arguments(node["__reduce__"]["args"]["content"], archive)
            elif node["__loader__"] != "TypeNode":
                require(f"{node.get('__module__')}.{node.get('__class__')}" != TREE, "a tree")


def _check_tree_arguments(arguments: list[Any], archive: zipfile.ZipFile) -> None:
    """A tree's constructor reads one number for each output, and since 1.10 for each feature."""
    width, _, n_outputs, *per_feature = arguments
    require(n_outputs.get("content") == "1", "a tree's number of outputs")
    for node in per_feature[:1]:
        array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
        require(array.shape == (int(width["content"]),), "a tree's number of features")


def _schema(content: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read(_SCHEMA))


def _nodes(schema: Any) -> Iterator[dict[str, Any]]:
    pending = [schema]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            node = node.values()
        pending += [part for part in node if isinstance(part, dict | list)]
