"""Writing a file so that it is either whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

__all__ = ["described", "replacing"]


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write, which replaces `path` if the block succeeds.

    An existing file keeps its permissions. An error of the operating system names `path`.
    """
    target = Path(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    with naming(target, draft):
        try:
            if existed := target.is_file():
                draft.touch(0o600)  # what is private must not show while it is written
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if existed:
                _copy_permissions(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def described(error: Exception) -> str:
    """Write an error for a user: one of the operating system as its file and its cause."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


@contextmanager
def naming(path: str | os.PathLike[str], alias: Path | None = None) -> Iterator[None]:
    """Put `path` on an error of the operating system that names no file, or names `alias`."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename not in (None, alias, str(alias)):
            raise
        raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from None


def _copy_permissions(original: Path, copy: Path) -> None:
    if hasattr(os, "chown"):
        status = original.stat()
        with suppress(OSError):  # anyone may keep a group of theirs, but only root the owner
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copymode(original, copy)
