"""A fitted learner to bytes and back, with skops, which is imported only here."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from sklearn.exceptions import InconsistentVersionWarning

from .archive import LEARNER, Refusal, check_size, require
from .indices import CHECKED_TYPES, check_indices
from .trust import OWN_LEARNERS, Trust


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
    for node in _nodes(content):
        if node.get("__loader__") == "FunctionNode" and node["__class__"] == "<lambda>":
            raise Refusal("its learner holds a lambda. Use a function defined in a module")
    return content


def loads(content: bytes, trust: Trust) -> Any:
    """Read a learner, and check it before any of it runs."""
    import skops.io

    _check_schema(content)
    found = skops.io.get_untrusted_types(data=content)
    known = {*CHECKED_TYPES, *OWN_LEARNERS, *trust.given}
    if unknown := [name for name in found if name not in known]:
        raise Untrusted(unknown)
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        learner = skops.io.loads(content, trusted=found)
    check_indices(learner)
    return learner


def _check_schema(content: bytes) -> None:
    """Check what skops would act on before `check_indices` can."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Uncompressed, the members cannot unpack to more than the bytes at hand.
        require(all(e.compress_type == zipfile.ZIP_STORED for e in archive.infolist()), LEARNER)
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    total = 0
    for node in _nodes(content):
        if "__loader__" in node and "file" in node:
            total += sizes[node["file"]]
        if node.get("__loader__") == "TreeNode":
            outputs = node["__reduce__"]["args"]["content"][2]
            require(outputs.get("content") == "1", "a tree's number of outputs")
        elif node.get("__class__") == "Tree" and node.get("__module__") == "sklearn.tree._tree":
            require(False, "a tree")
    check_size(LEARNER, total)


def _nodes(content: bytes) -> Iterator[dict[str, Any]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        pending = [json.loads(archive.read("schema.json"))]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            node = node.values()
        pending += [part for part in node if isinstance(part, dict | list)]
