"""An upgrade must not run machine code that an earlier version left in the cache."""

import os
import shutil
import subprocess
import sys

import pytest

from langrdp.core import kernel_cache, kernels

KERNEL = "from langrdp.core.kernels import kernel\n{}\n@kernel\ndef {}():\n    return {}\n"
PROGRAM = "from langrdp.outer import outer; print(outer(), len(outer.stats.cache_hits))"


@pytest.mark.parametrize("cache", ["", "elsewhere"])
def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(cache, tmp_path):
    package = tmp_path / "langrdp"
    (package / "core").mkdir(parents=True)
    (package / "__init__.py").touch()
    for module in (kernels, kernel_cache):
        shutil.copy(module.__file__, package / "core")
    caller = KERNEL.format("from langrdp.inner import inner", "outer", "inner()")
    (package / "outer.py").write_text(caller)

    def run_version(result):
        (package / "inner.py").write_text(KERNEL.format("", "inner", result))
        command = [sys.executable, "-B", "-c", PROGRAM]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run_version(result) for result in (1, 2, 2)] == [["1", "0"], ["2", "0"], ["2", "1"]]
    assert len(list(tmp_path.rglob("outer*.nbc"))) == 1
