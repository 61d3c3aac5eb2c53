"""Replace a file all at once, or not at all."""

import errno
import os
import secrets
import stat
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file so that a failure leaves the old one whole.

    A symbolic link is followed, and an existing file keeps its permissions. A device or a pipe,
    such as /dev/stdout, is written to directly.
    """
    given = os.fspath(path)
    try:
        if os.path.exists(given) and not os.path.isfile(given):
            Path(given).write_bytes(data)
        elif not os.path.basename(given):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        else:
            _replace(Path(os.path.realpath(given)), data)
    except OSError as error:
        # The user knows nothing of the temporary file.
        raise OSError(error.errno, error.strerror or str(error), given) from error


def _replace(target: Path, data: bytes) -> None:
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    if old is not None and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    temporary = target.with_name(f".few-{secrets.token_hex(8)}.tmp")
    mode = 0o666 if old is None else stat.S_IMODE(old.st_mode)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _inherit(temporary, old)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _inherit(path: Path, old: os.stat_result) -> None:
    """Copy the owner and the permissions, as far as the user and the file system allow."""
    for owner in ((old.st_uid, old.st_gid), (-1, old.st_gid)) if hasattr(os, "chown") else ():
        try:
            os.chown(path, *owner)
            break
        except OSError:
            continue
    if stat.S_IMODE(path.stat().st_mode) != stat.S_IMODE(old.st_mode):
        path.chmod(stat.S_IMODE(old.st_mode))
