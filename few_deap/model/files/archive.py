"""The container: a ZIP archive of ``model.json`` and, for some learners, members of their own."""

import io
import json
import zipfile
import zlib
from typing import Any, BinaryIO

FORMAT = "few-deap model"
VERSION = 3
DOCUMENT, LEARNER, NUMBERS = "model.json", "learner.skops", "learner.bin"
#: The most bytes that each member may unpack to.
LIMITS = {DOCUMENT: 2**28, LEARNER: 2**31, NUMBERS: 2**31}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)


class Refusal(ValueError):
    """Why a file cannot be opened, in words that can follow its name."""


def require(condition: Any, part: str) -> None:
    """Refuse a file in which something does not hold."""
    if not condition:
        raise Refusal(f"it is damaged: {part} is not valid")


def check_size(name: str, size: int) -> None:
    """Refuse a member that is past its limit."""
    if size > LIMITS[name]:
        raise Refusal(f"{name} unpacks to {size:,} bytes, and the limit is {LIMITS[name]:,}")


def pack(document: dict[str, Any], learner: dict[str, bytes]) -> bytes:
    """Make a file's content. It has no time stamp, so equal members give equal bytes."""
    whole = {"format": FORMAT, "version": VERSION, **document}
    members = {DOCUMENT: json.dumps(whole, indent=1, allow_nan=False).encode(), **learner}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            check_size(name, len(content))
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def unpack(file: BinaryIO) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Read the document, and the learner's members."""
    start = file.read(4)
    if not start:
        raise Refusal("it is empty")
    if not b"PK\x03\x04".startswith(start):
        pickled = " (it looks like a pickle, which is never loaded)" * (start[0] == 0x80)
        raise Refusal(f"it is not a few-deap model file{pickled}")
    try:
        with zipfile.ZipFile(file) as archive:
            if DOCUMENT not in archive.namelist():
                raise Refusal(f"it is not a few-deap model file (it holds no {DOCUMENT})")
            document = _document(_member(archive, DOCUMENT))
            names = [name for name in (LEARNER, NUMBERS) if name in archive.namelist()]
            return document, {name: _member(archive, name) for name in names}
    except _ZIP_ERRORS as error:
        raise Refusal(f"it is truncated or damaged ({error})") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the size that an entry declares."""
    entry = archive.getinfo(name)
    check_size(name, entry.file_size)
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "its compression")
    with archive.open(entry) as stream:
        return stream.read(entry.file_size + 1)


def _document(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"it is damaged: {DOCUMENT} is not valid JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Refusal("it is not a few-deap model file")
    version = document.get("version")
    require(type(version) is int and version >= 1, "its format version")
    if document["version"] > VERSION:
        raise Refusal(
            f"its format version is {version}, which is newer than the version {VERSION} that "
            "this release reads. Upgrade few-deap"
        )
    return document
