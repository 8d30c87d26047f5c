"""Where compiled kernels are kept between runs."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache


@cache
def _package_digest() -> str:
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(filter(Path.is_file, package.rglob("*.py"))):
        digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


class _NamedByPackage(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        usual = super().get_filename_base(fullname, abiflags)  # type: ignore[no-untyped-call]
        return f"{usual}.{_package_digest()}"


class PackageCache(FunctionCache):
    """numba's cache, for one version of the whole package.

    numba watches only a kernel's own file, though its machine code also holds the kernels and
    constants of other files. The digest is in the files' names and not in their index, because
    numba writes the index first: an interrupted save would leave it pointing at old code.
    """

    _impl_class = _NamedByPackage

    def save_overload(self, sig: Any, data: Any) -> None:
        function = self._impl.filename_base.rpartition("-")[0]  # without its line number
        with suppress(OSError):  # a full disk only means compiling again
            for path in Path(self.cache_path).glob(f"{function}-*.nb[ic]"):
                if _package_digest() not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
