"""From users' logs to episodes, in three stages that `pipeline` runs on each batch of rows.

1. `sources` cuts files, frames and lists into chunks of raw cells.
2. `columns` finds each column's role, and reads its cells as keys, steps, labels or numbers.
3. `assembly` brings each episode's rows together, in order.

The first two call on `spreadsheets` to undo what people and their programs do to a table.
`sequences` lays logs of bare symbols out as such chunks.
"""

from langrdp.logs.reading import read_episodes
from langrdp.logs.sequences.reading import read_sequences
from langrdp.logs.writing import write_episodes

__all__ = ["read_episodes", "read_sequences", "write_episodes"]
