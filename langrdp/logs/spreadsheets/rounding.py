"""Long keys that a spreadsheet has taken for numbers, and so cut short."""

import polars as pl

SPREADSHEET_DIGITS = 15
FEWEST_LONG = 3  # long keys that must end in zeros before that counts as rounding


def rounded_key(keys: pl.Series) -> str | None:
    """A key that seems to have lost its last digits, if there is one."""
    # Shown as 1.23457E+15 from twelve digits on, and saved as it is shown.
    shown = keys.filter(keys.str.contains(r"^-?\d([.,]\d+[eE]\+?|[eE]\+)(1[1-9]|[2-9]\d)$"))
    if len(shown):
        return str(shown[0])
    long = keys.filter(keys.str.contains(rf"^[1-9][0-9]{{{SPREADSHEET_DIGITS},}}$")).unique()
    kept = long.str.strip_chars_end("0").str.len_bytes().max()
    return str(long.min()) if len(long) >= FEWEST_LONG and kept == SPREADSHEET_DIGITS else None
