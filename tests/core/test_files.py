import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from langrdp.core.errors import FileError
from langrdp.core.files import atomic, write_text

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes and named pipes")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_file_keeps_its_mode_and_its_link(mode, tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch()
    file.chmod(mode)
    link.symlink_to(file)
    with atomic(link) as draft:
        assert not draft.stat().st_mode & 0o077
        draft.write_text("new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
    assert link.is_symlink() and len(list(tmp_path.iterdir())) == 2


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as reader:
        heard = reader.submit(pipe.read_text)
        write_text(pipe, "through")
    assert heard.result() == "through" and pipe.is_fifo()


def test_what_cannot_be_written_is_named(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    for path in tmp_path, tmp_path / "loop", tmp_path / "absent" / "file":
        with pytest.raises(FileError, match="Cannot write"):
            write_text(path, "")
    assert [path.name for path in tmp_path.iterdir()] == ["loop"]
