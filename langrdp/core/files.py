"""Reading and writing users' files, with errors that name them."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from langrdp.core.errors import ArgumentError, FileError

PathLike: TypeAlias = str | os.PathLike[str]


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
    """A path to write to, which takes the place of `path` only if the block succeeds."""
    target = checked_path(path).resolve()
    draft = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        draft.touch()
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error


def check_writable(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before long work, an output that cannot be written or that would replace an input."""
    target = Path(path).resolve()
    if any(target == Path(source).resolve() for source in inputs):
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
