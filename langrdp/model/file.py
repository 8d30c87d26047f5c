"""The versioned JSON file of a model. docs/reference/model-file.md describes it."""

from typing import Annotated, Any

import msgspec
import numpy as np

from langrdp.core.errors import LangRDPError, ModelError
from langrdp.core.files import PathLike, read_text, write_text
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.evidence import Evidence, Separator
from langrdp.model.parts import Predictor
from langrdp.model.tabular.table import Table, Transitions

FORMAT = "langrdp"
VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class _Header(msgspec.Struct):
    format: str
    version: int


class _State(msgspec.Struct, omit_defaults=True):
    arrows: list[tuple[Count, Count, Count, float]]  # event, target, times, mean reward
    time: Annotated[int, msgspec.Meta(ge=-1, lt=2**53)] | None = None
    ended: Count = 0
    cut: Count = 0
    separator: Separator | None = None


class _Model(_Header):
    horizon: Count
    actions: list[Any]
    observations: list[Any]
    rewards: tuple[float, ...]
    reward_bins: tuple[tuple[float, float], ...] | None
    steps: tuple[tuple[Count, Count, Count], ...]
    evidence: Evidence | None
    states: Annotated[list[_State], msgspec.Meta(min_length=2)]


def write(table: Predictor, evidence: Evidence | None, path: PathLike) -> None:
    assert isinstance(table, Table)
    memory, alphabet, mdp = table.memory, table.memory.alphabet, table.compile()
    arrows = list(zip(*(column.tolist() for column in table.transitions[1:]), strict=True))
    model = _Model(
        FORMAT,
        VERSION,
        table.horizon,
        list(map(_storable, alphabet.actions)),
        list(map(_storable, alphabet.observations)),
        alphabet.rewards,
        alphabet.reward_bins,
        alphabet.steps,
        evidence,
        [
            _State(
                arrows[mdp.leaving(state)],
                None if memory.layers is None else int(memory.layers[state]),
                int(table.ended[state]),
                int(table.cut[state]),
                memory.separator(state),
            )
            for state in range(memory.n_states)
        ],
    )
    write_text(path, msgspec.json.encode(model).decode() + "\n")


def read(path: PathLike) -> tuple[Table, Evidence | None]:
    source = read_text(path)
    try:
        header = msgspec.json.decode(source, type=_Header)
        if header.format == FORMAT and header.version == VERSION:
            model = msgspec.json.decode(source, type=_Model)
            return _table(model), model.evidence
    except (msgspec.DecodeError, LangRDPError, RecursionError) as error:
        raise ModelError(
            f"{path} is not a langrdp model, or is damaged: {str(error).rstrip('.')}. "
            "Give a file that `langrdp learn -o` wrote."
        ) from error
    raise ModelError(
        f"{path} has format {header.format!r} version {header.version}, and this langrdp reads "
        f"{FORMAT!r} version {VERSION}. If a later langrdp wrote it, upgrade."
    )


def _table(model: _Model) -> Table:
    states = model.states
    rows = [(source, *arrow) for source, state in enumerate(states) for arrow in state.arrows]
    columns = np.array(rows, np.float64).reshape(-1, 5).T
    source, event, target, times = columns[:4].astype(np.int64, order="C")
    times_of_states = [state.time for state in states if state.time is not None]
    if len(times_of_states) not in (0, len(states)):
        raise ModelError("some of its states have a time, and some have none")
    return Table.of(
        Alphabet(
            plain(model.actions),
            plain(model.observations),
            model.rewards,
            model.steps,
            model.reward_bins,
        ),
        model.horizon,
        Transitions(source, event, target, times, columns[4].copy()),
        np.array([state.ended for state in states]),
        np.array([state.cut for state in states]),
        np.array(times_of_states) if times_of_states else None,
        {q: state.separator for q, state in enumerate(states) if state.separator},
    )


def _storable(label: Label) -> Label:
    """JSON has no infinity and no NaN, so such a label is kept as its text."""
    if isinstance(label, tuple):
        return list(map(_storable, label))
    return text(label) if isinstance(label, float) and not np.isfinite(label) else label
