"""Reading and writing users' files, with errors that name them."""

import errno
import os
import shutil
import stat
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from langrdp.core.errors import ArgumentError, FileError

PathLike: TypeAlias = str | os.PathLike[str]

STDERR = 2
_CAPTURING = threading.Lock()


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise ArgumentError(f"Expected a file's path, and got {repr(path)[:60]}.")
    return Path(path)


def read_text(path: PathLike) -> str:
    try:
        return checked_path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise FileError(
            f"{path} is not UTF-8 text (see byte {error.start}). Save it as UTF-8."
        ) from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A path to write to, whose content goes to `path` only if the block succeeds.

    A file is replaced, and keeps its mode and owner. A pipe or a device is written into.
    """
    target = checked_path(path)
    try:
        old = None
        with suppress(FileNotFoundError):
            old = target.stat()
        is_stream = old and (not stat.S_ISREG(old.st_mode) or _standard_stream(old))
        with _streaming(target) if is_stream else _replacing(target.resolve(), old) as draft:
            yield draft
    except OSError as error:
        cure = "Free some space, or choose" if error.errno == errno.ENOSPC else "Choose"
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. {cure} another path."
        ) from error


@contextmanager
def _replacing(target: Path, old: os.stat_result | None) -> Iterator[Path]:
    draft = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        draft.touch(0o600 if old else 0o666)
        yield draft
        if old:
            if hasattr(os, "chown"):
                for owner in (-1, old.st_gid), (old.st_uid, -1):
                    with suppress(OSError):  # not everyone may give a file away
                        os.chown(draft, *owner)
            with suppress(PermissionError):  # some file systems have no modes
                draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _streaming(target: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="langrdp-") as folder:
        yield (draft := Path(folder, f"draft{target.suffix}"))
        standard = _standard_stream(target.stat())
        sink = os.fdopen(os.dup(standard), "wb") if standard else target.open("wb")
        with sink, draft.open("rb") as source:
            shutil.copyfileobj(source, sink)


def _standard_stream(file: os.stat_result) -> int | None:
    """The descriptor, if the file is where standard output or error goes, as /dev/stdout is."""
    for descriptor in 1, 2:
        with suppress(OSError):
            if os.path.samestat(file, os.fstat(descriptor)):
                return descriptor
    return None


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before long work, an output that cannot be written or that would replace an input."""
    target = Path(os.path.realpath(path))
    if any(target == Path(os.path.realpath(source)) for source in inputs):
        raise FileError(f"Writing {path} would replace the input. Choose another path.")
    if target.is_dir() or not target.parent.is_dir():
        cause = "it is a folder" if target.is_dir() else "its folder does not exist"
        raise FileError(f"Cannot write {path}: {cause}. Choose another path.")


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def grammar_text(name: str) -> str:
    """A file of grammars/, which lies in the package when installed and beside it in a checkout."""
    package = Path(__file__).parent.parent
    home = package if (package / "grammars").is_dir() else package.parent
    return (home / "grammars" / name).read_text(encoding="utf-8")


@contextmanager
def captured_stderr() -> Iterator[list[bytes]]:
    """A list that gets, when the block ends, the lines that C code wrote to standard error."""
    lines: list[bytes] = []
    with _CAPTURING, tempfile.TemporaryFile() as said, os.fdopen(os.dup(STDERR), "wb") as stderr:
        os.dup2(said.fileno(), STDERR)
        try:
            yield lines
        finally:
            os.dup2(stderr.fileno(), STDERR)
            said.seek(0)
            lines += said
