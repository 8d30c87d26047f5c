"""Write and read a model's file. Each record is saved as its fields, by their type annotations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import lru_cache
from inspect import Parameter, signature
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, cast, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import LangRDPError, ModelError
from langrdp.core.files import PathLike, read_text, write_text
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.memories import parse_memory
from langrdp.model.checks import Count, require
from langrdp.model.choosers.automaton import StepAutomaton
from langrdp.model.conditional import Conditional
from langrdp.model.files.migration import migrated
from langrdp.model.memory import AutomatonState, Memory, MemoryPart
from langrdp.model.mixture import Mixture
from langrdp.model.rdp import RDP
from langrdp.model.registers.registers import Registers
from langrdp.model.rows import RowFormat
from langrdp.model.sums.additive import Additive
from langrdp.model.tables.actions import ActionTable
from langrdp.model.tables.automaton import Automaton
from langrdp.model.tables.beliefs import BeliefTable
from langrdp.model.tables.exact import ExactTable
from langrdp.model.tables.table import CountedTable
from langrdp.model.trees.tree import CountedTree
from langrdp.patterns.memories import MemoryTerm

FORMAT, VERSION = "langrdp", 3

# A new kind of memory part or of conditional needs only a name here.
KINDS: dict[str, type] = {
    "automaton": Automaton,
    "step automaton": StepAutomaton,
    "registers": Registers,
    "counted table": CountedTable,
    "exact table": ExactTable,
    "belief table": BeliefTable,
    "action table": ActionTable,
    "tree": CountedTree,
    "sum": Additive,
}
_NAMES = {kind: name for name, kind in KINDS.items()}
_SHARED = RowFormat, Memory  # saved where a model first has them, and not in each of their users


class _Header(msgspec.Struct):
    format: str
    version: int


def write_model(model: RDP | Mixture, path: PathLike) -> None:
    document = {"format": FORMAT, "version": VERSION, **_document(model)}
    write_text(path, msgspec.json.encode(document).decode() + "\n")


def read_model(path: PathLike) -> RDP | Mixture:
    source = read_text(path)
    try:
        document = msgspec.json.decode(source)
        header = msgspec.convert(document, _Header)
        if header.format == FORMAT and 1 <= header.version <= VERSION:
            return _model(document, _current if header.version == VERSION else migrated)
    except (msgspec.DecodeError, LangRDPError, RecursionError) as error:
        raise ModelError(
            f"{path} is not a langrdp model, or is damaged: {str(error).rstrip('.')}. "
            "Give a file that `langrdp learn -o` wrote."
        ) from error
    raise ModelError(
        f"{path} has format {header.format!r} version {header.version}, and this langrdp reads "
        f"{FORMAT!r} up to version {VERSION}. If a later langrdp wrote it, upgrade."
    )


class _Mixture(msgspec.Struct):
    weights: tuple[Annotated[float, msgspec.Meta(gt=0, le=1)], ...]
    reason: str
    models: list[dict[str, Any]]


class _Labels(msgspec.Struct, omit_defaults=True):
    actions: list[Any]
    observations: list[Any]
    rewards: tuple[float, ...]
    steps: tuple[tuple[Count, Count, Count], ...]
    reward_bins: tuple[tuple[float, float], ...] | None = None
    action_names: tuple[str, ...] | None = None
    observation_names: tuple[str, ...] | None = None


def _document(model: RDP | Mixture) -> dict[str, Any]:
    if isinstance(model, Mixture):
        saved: object = _Mixture(model.weights, model.reason, list(map(_document, model.models)))
        return dict(msgspec.to_builtins(saved))
    actions, observations, *rest = (
        getattr(model.alphabet, key) for key in _Labels.__struct_fields__
    )
    saved = _Labels(list(map(_storable, actions)), list(map(_storable, observations)), *rest)
    return {**msgspec.to_builtins(saved), **_Writer().record(model)}


def _model(document: Any, build: Callable[[Any, Alphabet], RDP]) -> RDP | Mixture:
    def single(document: Any) -> RDP:
        actions, observations, *rest = msgspec.structs.astuple(msgspec.convert(document, _Labels))
        model = build(document, Alphabet(plain(actions), plain(observations), *rest))
        model.check()
        require(model.is_chooser == bool(model.chooser), "it has no outcomes")
        return model

    if "models" not in document:
        return single(document)
    mixture = msgspec.convert(document, _Mixture)
    require(len(mixture.weights) == len(mixture.models), "each kind must have one weight")
    require(abs(sum(mixture.weights) - 1) < 1e-9, "the weights do not add up to 1")
    return Mixture(tuple(map(single, mixture.models)), mixture.weights, mixture.reason)


def _current(document: Any, alphabet: Alphabet) -> RDP:
    return cast(RDP, _Reader(alphabet).record(document, RDP))


class _Writer:
    """For one model. A conditional that has several roles is saved once, and then by its number."""

    def __init__(self) -> None:
        self._shared, self._conditionals = {Alphabet}, list[Conditional]()

    def record(self, record: Any) -> dict[str, Any]:
        saved = {"kind": _NAMES[type(record)]} if type(record) in _NAMES else {}
        for name, (hint, default) in _fields(type(record)).items():
            if hint not in self._shared and (value := getattr(record, name)) is not default:
                self._shared |= {hint}.intersection(_SHARED)
                saved[name] = self._value(value)
        return saved

    def _value(self, value: Any) -> Any:
        if isinstance(value, MemoryTerm):
            return str(value)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Conditional):
            if value in self._conditionals:
                return self._conditionals.index(value)
            self._conditionals.append(value)
        if _is_record(type(value)):
            return (_Writer() if isinstance(value, RDP) else self).record(value)
        if isinstance(value, Mapping):
            return {str(key): self._value(each) for key, each in value.items()}
        return list(map(self._value, value)) if isinstance(value, tuple) else value


class _Reader:
    def __init__(self, alphabet: Alphabet) -> None:
        self._shared: dict[Any, Any] = {Alphabet: alphabet}
        self._conditionals: list[Conditional] = []

    def record(self, saved: Any, kind: type) -> Any:
        saved, values = msgspec.convert(saved, dict[str, Any]), {}
        for name, (hint, default) in _fields(kind).items():
            if hint in self._shared:
                values[name] = self._shared[hint]
            elif name in saved:
                values[name] = self._value(saved[name], hint)
                self._shared |= {hint: values[name]} if hint in _SHARED else {}
            else:
                require(default is not Parameter.empty, f"it lacks the key {name!r}")
        return kind(**values)

    def _value(self, saved: Any, hint: Any) -> Any:
        origin, arguments = get_origin(hint), get_args(hint)
        if hint in (Ints, Floats):
            return _array(saved, np.int64 if hint == Ints else np.float64)
        if origin in (Union, UnionType):  # of some type and None
            return None if saved is None else self._value(saved, arguments[0])
        if origin is tuple and arguments[-1] is ...:
            return tuple(self._value(each, arguments[0]) for each in msgspec.convert(saved, list))
        if origin in (dict, Mapping):
            keyed = msgspec.convert(saved, GenericAlias(dict, (arguments[0], Any)), str_keys=True)
            return {key: self._value(each, arguments[1]) for key, each in keyed.items()}
        if hint is MemoryTerm:
            return _term(msgspec.convert(saved, str))
        if hint in (MemoryPart, Conditional):
            return self._of_its_kind(saved, hint)
        if _is_record(hint):
            return (_Reader(self._shared[Alphabet]) if hint is RDP else self).record(saved, hint)
        return msgspec.convert(saved, hint)

    def _of_its_kind(self, saved: Any, base: type) -> Any:
        if base is Conditional and saved in range(len(self._conditionals)):
            return self._conditionals[int(saved)]
        name = msgspec.convert(saved, dict[str, Any]).get("kind")
        require(issubclass(KINDS.get(str(name), object), base), f"nothing is of the kind {name!r}")
        found = self.record(saved, KINDS[str(name)])
        self._conditionals += [found] * (base is Conditional)
        return found


def _is_record(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def _fields(kind: type) -> dict[str, tuple[Any, Any]]:
    """The type and the default of each."""
    hints = get_type_hints(kind, localns={"RDP": RDP}, include_extras=True)
    unsaved = (
        [it.name for it in fields(kind) if "saved" in it.metadata] if is_dataclass(kind) else []
    )
    parameters = signature(kind).parameters.items()
    return {name: (hints[name], it.default) for name, it in parameters if name not in unsaved}


def _array(saved: Any, dtype: type) -> Any:
    with suppress(ValueError):  # its lists are uneven
        if np.can_cast((array := np.array(saved)).dtype, dtype) or not array.size:
            return array.astype(dtype)
    raise ModelError("a list of numbers holds something else")


@lru_cache(maxsize=256)
def _term(written: str) -> MemoryTerm:
    if written.startswith("<"):
        return AutomatonState(written[1:-1])
    terms = parse_memory(written)
    require(len(terms) == 1, "its memories are amiss")
    return terms[0]


def _storable(label: Label) -> Label:
    """JSON has no infinity and no NaN, so such a label is kept as its text."""
    if isinstance(label, tuple):
        return list(map(_storable, label))
    return text(label) if isinstance(label, float) and not np.isfinite(label) else label
