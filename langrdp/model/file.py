"""The versioned JSON file of a model. docs/reference/model-file.md describes it.

It holds what every model has, and then the keys of one *section*: that of its kind of predictor.
"""

from typing import Annotated, Any, NamedTuple, Protocol, Self

import msgspec
import numpy as np

from langrdp.core.errors import LangRDPError, ModelError
from langrdp.core.files import PathLike, read_text, write_text
from langrdp.core.labels import Label, plain, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.model.chooser.file import ChooserSection
from langrdp.model.evidence import Evidence, without_blanks
from langrdp.model.exact import ExactSection
from langrdp.model.factored.file import FactoredSection
from langrdp.model.hidden.file import BeliefSection
from langrdp.model.parts import Count, Memory, Predictor, Rival, require
from langrdp.model.tabular.file import TableSection

FORMAT = "langrdp"
VERSIONS = 1, 2


class Section(Protocol):
    """A msgspec struct that holds one kind of predictor, with its memory."""

    @classmethod
    def of(cls, predictor: Predictor) -> Self | None:
        """None if the predictor is of another kind."""

    @property
    def version(self) -> int:
        """The lowest that holds it."""

    def build(self, alphabet: Alphabet, horizon: int) -> tuple[Memory, Predictor]:
        """It raises `ModelError` if the section is inconsistent."""


SECTIONS: dict[str, type[Section]] = {
    "table": TableSection,
    "exact": ExactSection,
    "beliefs": BeliefSection,
    "factored": FactoredSection,
    "chooser": ChooserSection,
}
MIXTURE = "mixture"  # the kind of a file that holds whole models in place of a section


class Contents(NamedTuple):
    alphabet: Alphabet
    horizon: int
    memory: Memory
    predictor: Predictor
    evidence: Evidence | None
    rivals: tuple[Rival, ...] = ()


class MixtureContents(NamedTuple):
    models: list[Contents]
    weights: tuple[float, ...]
    reason: str


class _Header(msgspec.Struct):
    format: str
    version: int


class _Kind(msgspec.Struct):
    kind: str = "table"


class _Rival(msgspec.Struct):
    name: str
    kind: str


class _Rivals(msgspec.Struct):
    rivals: list[msgspec.Raw] = []  # each has the keys of a `_Rival` and of its section


class _Mixture(_Header):
    kind: str
    weights: tuple[Annotated[float, msgspec.Meta(gt=0, le=1)], ...]
    reason: str
    models: list[msgspec.Raw]


class _Common(_Header, omit_defaults=True):
    horizon: Count
    actions: list[Any]
    observations: list[Any]
    rewards: tuple[float, ...]
    reward_bins: tuple[tuple[float, float], ...] | None
    steps: tuple[tuple[Count, Count, Count], ...]
    evidence: Evidence | None
    kind: str = "table"
    action_names: tuple[str, ...] | None = None
    observation_names: tuple[str, ...] | None = None


def write(contents: Contents | MixtureContents, path: PathLike) -> None:
    write_text(path, _encoded(contents).decode() + "\n")


def _encoded(contents: Contents | MixtureContents) -> bytes:
    if isinstance(contents, MixtureContents):
        models = [msgspec.Raw(_encoded(model)) for model in contents.models]
        mixture = _Mixture(FORMAT, 2, MIXTURE, contents.weights, contents.reason, models)
        return msgspec.json.encode(mixture)
    alphabet, horizon, _, predictor, evidence, rivals = contents
    kind, section = _section(predictor)
    names = alphabet.action_names, alphabet.observation_names
    common = _Common(
        FORMAT,
        2 if any(names) or rivals else section.version,
        horizon,
        list(map(_storable, alphabet.actions)),
        list(map(_storable, alphabet.observations)),
        alphabet.rewards,
        alphabet.reward_bins,
        alphabet.steps,
        evidence,
        kind,
        *names,
    )
    stored = msgspec.to_builtins(common) | msgspec.to_builtins(section)
    without_blanks(stored["evidence"])
    for rival in rivals:
        kind, section = _section(rival.predictor)
        keys = msgspec.to_builtins(_Rival(rival.name, kind)) | msgspec.to_builtins(section)
        stored.setdefault("rivals", []).append(keys)
    return msgspec.json.encode(stored)


def _section(predictor: Predictor) -> tuple[str, Section]:
    return next((kind, found) for kind, each in SECTIONS.items() if (found := each.of(predictor)))


def read(path: PathLike) -> Contents | MixtureContents:
    source = read_text(path)
    try:
        header = msgspec.json.decode(source, type=_Header)
        if header.format == FORMAT and header.version in VERSIONS:
            is_mixture = msgspec.json.decode(source, type=_Kind).kind == MIXTURE
            return _mixture(source) if is_mixture else _contents(source)
    except (msgspec.DecodeError, LangRDPError, RecursionError) as error:
        raise ModelError(
            f"{path} is not a langrdp model, or is damaged: {str(error).rstrip('.')}. "
            "Give a file that `langrdp learn -o` wrote."
        ) from error
    raise ModelError(
        f"{path} has format {header.format!r} version {header.version}, and this langrdp reads "
        f"{FORMAT!r} up to version {VERSIONS[-1]}. If a later langrdp wrote it, upgrade."
    )


def _mixture(source: str) -> MixtureContents:
    mixture = msgspec.json.decode(source, type=_Mixture)
    require(len(mixture.weights) == len(mixture.models), "each kind must have one weight")
    require(abs(sum(mixture.weights) - 1) < 1e-9, "the weights do not add up to 1")
    return MixtureContents(list(map(_contents, mixture.models)), mixture.weights, mixture.reason)


def _contents(source: str | msgspec.Raw) -> Contents:
    common = msgspec.json.decode(source, type=_Common)
    alphabet = Alphabet(
        plain(common.actions),
        plain(common.observations),
        common.rewards,
        common.steps,
        common.reward_bins,
        common.action_names,
        common.observation_names,
    )

    def built(keys: str | msgspec.Raw, kind: str) -> tuple[Memory, Predictor]:
        if kind not in SECTIONS:
            raise ModelError(f"no model is of the kind {kind!r}")
        return msgspec.json.decode(keys, type=SECTIONS[kind]).build(alphabet, common.horizon)

    def rival(keys: msgspec.Raw) -> Rival:
        head = msgspec.json.decode(keys, type=_Rival)
        return Rival(head.name, alphabet, *built(keys, head.kind))

    rivals = tuple(map(rival, msgspec.json.decode(source, type=_Rivals).rivals))
    return Contents(alphabet, common.horizon, *built(source, common.kind), common.evidence, rivals)


def _storable(label: Label) -> Label:
    """JSON has no infinity and no NaN, so such a label is kept as its text."""
    if isinstance(label, tuple):
        return list(map(_storable, label))
    return text(label) if isinstance(label, float) and not np.isfinite(label) else label
