"""Telling a file's kind by its first bytes, so that one that is no log is named as what it is."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

from langrdp.core.errors import LogError
from langrdp.logs.sources.text_files import is_compressed

HEAD_BYTES = 512
WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers")

_WORKBOOK = "a workbook. Save its sheet as CSV, and read that"
_ARCHIVE = "{} archive. Unpack it, and read what it holds"
_DATA = "{}. Save it as CSV or Parquet, or load it in Python and pass the frame or dict of columns"
_OTHER = "{}, and not a log. Give a file that has a row for each step"
_SIGNATURES = {
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types|_rels/|docProps/|xl/|mimetype)": _WORKBOOK,
    rb"\x93NUMPY|PK\x03\x04.{26}[ -~]*\.npy": _DATA.format("a file of numpy arrays"),
    rb"PK(\x03\x04|\x05\x06)": _ARCHIVE.format("a zip"),
    rb"BZh[1-9]1AY": _ARCHIVE.format("a bzip2"),
    rb"\xfd7zXZ": _ARCHIVE.format("an xz"),
    rb"\x28\xb5\x2f\xfd": _ARCHIVE.format("a Zstandard"),
    rb"7z\xbc\xaf": _ARCHIVE.format("a 7-Zip"),
    rb"Rar!\x1a": _ARCHIVE.format("a RAR"),
    rb".{257}ustar[ \x00]{1,2}(00|\x00)": _ARCHIVE.format("a tar"),
    rb"\x1f\x8b": "gzipped. End its name in .gz, after its format's suffix",
    rb"\x89HDF": _DATA.format("an HDF5 file"),
    rb"SQLite format 3\x00": _DATA.format("an SQLite database"),
    rb"\x80[\x02-\x05]": _DATA.format("a Python pickle, which could run code if it were loaded"),
    rb"(RD[AX][23]\n)?X\n\x00\x00\x00": _DATA.format("a file of R data"),
    rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00": _DATA.format("a Stata file"),
    rb"\$FL[23]@": _DATA.format("an SPSS file"),
    rb"MATLAB \d\.\d MAT-file": _DATA.format("a MATLAB file"),
    rb"FEA1\x00|\xff\xff\xff\xff": _DATA.format("an Arrow stream or an old Feather file"),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*": _OTHER.format("a picture"),
    rb"\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE svg|<svg)": _OTHER.format("a picture"),
    rb"%PDF-": _OTHER.format("a PDF document"),
    rb"(?i:\s*<(!doctype html|html|\?xml))": _OTHER.format("a web page or an XML document"),
    rb"\s*(strict )?digraph\b[^\n,]*\{": _OTHER.format("a DOT graph"),
    rb'\s*\{\s*"format":\s*"langrdp': _OTHER.format("a model that langrdp saved"),
}


def checked_head(path: Path, name: str) -> bytes:
    """The file's first bytes, unless they or its name show that it is of some other kind."""
    if Path(path.name.lower().removesuffix(".gz")).suffix in WORKBOOKS:
        raise LogError(f"{name} is {_WORKBOOK}.")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if is_compressed(path):
        head = b""  # if it is damaged, its reader says so
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unzipped:
            head = unzipped.read(HEAD_BYTES)
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            raise LogError(f"{name} is {kind}.")
    return head
