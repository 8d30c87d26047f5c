"""Where compiled kernels are kept between runs.

This rests on numba's private classes, so pyproject.toml bounds numba's version.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, get_type_hints

from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    NullCache,
)


class KernelCache(NullCache):
    """numba's cache, keyed on all the code that a kernel holds and on nothing else.

    numba itself watches only the kernel's own file, though the machine code also holds the kernels
    and constants of other files. Those may be defined after the kernel, so the key waits for its
    first call.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return self._files.load_overload(sig, target_context)

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError):  # a full disk only means compiling again
            self._files.save_overload(sig, cres)

    @cached_property
    def _files(self) -> Any:
        held = [repr(self._options), *_held_by(self._function, set())]
        try:
            return _Files(self._function, hashlib.sha256(repr(held).encode()).hexdigest()[:16])
        except RuntimeError:  # neither the installation nor the user's cache can be written to
            return NullCache()


class _NamedByKernel(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{fullname}-{sys.implementation.cache_tag}{abiflags}"


class _Files(FunctionCache):
    """The digest is in the files' names and not only in their index, because numba writes the
    index first: an interrupted save would leave it pointing at old code.
    """

    _impl_class = _NamedByKernel

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._digest, name = digest, f"{self._impl.filename_base}.{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)  # type: ignore[no-untyped-call]

    def save_overload(self, sig: Any, data: Any) -> None:
        for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*.nb[ic]"):
            if self._digest not in path.name:
                path.unlink(missing_ok=True)
        super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def _held_by(value: Any, seen: set[int]) -> Iterator[object]:
    """The code, constants and record types that numba compiles into a user of this value."""
    value = getattr(value, "py_func", value)
    if isinstance(value, ModuleType) or id(value) in seen:
        return
    if not callable(value):
        yield value.tolist() if hasattr(value, "tolist") else value
    elif getattr(value, "__module__", "").startswith("langrdp."):
        seen.add(id(value))
        yield value.__module__, value.__name__, getattr(value, "_fields", None)
        used = list(get_type_hints(value).values())
        if inspect.isfunction(value):
            yield value.__defaults__
            for code in _codes(value.__code__):
                constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
                yield code.co_code, code.co_names, constants
                used += map(value.__globals__.get, code.co_names)
        for each in used:
            yield from _held_by(each, seen)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
