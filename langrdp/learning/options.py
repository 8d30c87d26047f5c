"""What the user asks of every learner."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf
from numbers import Real

from langrdp import languages
from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.progress import Progress, checked_progress, quietly
from langrdp.episodes.alphabet import Alphabet
from langrdp.episodes.log import Log
from langrdp.languages.families import Family, FamilyLike
from langrdp.languages.memories import MemoryLike, check_memory, parse_memory
from langrdp.logs.columns.labels import NO_ACTION
from langrdp.model.rdp import RDP, check_model
from langrdp.model.registers.registers import memory_of_terms
from langrdp.model.rows import RowFormat
from langrdp.patterns.memories import MemoryTerm

MAX_STATES = 100_000
LEAST_EFFORT, MOST_EFFORT = 0.01, 1000
FULL_STEPS = 30_000  # a log that gets all the work that the effort allows


@dataclass(frozen=True)
class Options:
    max_states: float = MAX_STATES
    given: tuple[MemoryTerm, ...] = ()  # what the user already knows must be remembered
    effort: float = 1.0  # a factor on every budget of work
    extra: Family | None = None  # the user's own questions, languages and kinds of memory
    progress: Progress = quietly
    start: RDP | None = None  # a model that was learned before
    of: str = "outcomes"  # or "actions": what is to be predicted
    deterministic: bool | None = None  # None if the log is to show it

    @classmethod
    def checked(
        cls,
        alphabet: Alphabet,
        max_states: int | None,
        memory: MemoryLike | None,
        effort: float,
        family: FamilyLike | None,
        progress: Progress | None,
        of: str = "outcomes",
    ) -> Options:
        check_of(of)
        most = inf if max_states is None else whole_number("max_states", max_states, least=2)
        effort = checked_effort(effort)
        given = () if memory is None else _checked_memory(memory, alphabet, most)
        extra = None if family is None else languages.family(family)
        return cls(most, given, effort, extra, checked_progress(progress), of=of)

    def share_of_work(self, n_steps: int) -> float:
        """The effort for a log of this size. A small one shows less, and gets less."""
        return self.effort * min(max(n_steps / FULL_STEPS, 0.1), 1)

    def starting_from(self, start: RDP | None, alphabet: Alphabet) -> Options:
        if start is None:
            return self
        check_model("start", start)
        if start.is_chooser:
            raise ArgumentError("The model to start from is a chooser. Give one of outcomes.")
        for own, other in zip(alphabet.schema, start.alphabet.schema, strict=True):
            own.check_alike(other)
        if all(code is None for code in start.alphabet.codes_of(alphabet)[0]):
            raise ArgumentError(
                "The model to start from has none of this log's actions. Give one that was learned "
                "from the same system."
            )
        return replace(self, start=start)


def check_has_choices(log: Log, options: Options, test: object = None) -> None:
    if test is not None or options.extra is not None:
        raise ArgumentError(
            "test= (--method) and family= (--family) are for models of outcomes. Leave them out "
            'with of="actions". To say what the chooser remembers, give memory= (--remember).'
        )
    if log.alphabet.actions == (NO_ACTION,):
        raise ArgumentError(
            "The log has no actions, so there is no chooser to model. Name the column of choices "
            'as the action (--action, action=), or leave out of="actions" (--of actions).'
        )


def checked_effort(effort: object) -> float:
    if not (isinstance(effort, Real) and LEAST_EFFORT <= float(effort) <= MOST_EFFORT):
        raise ArgumentError(
            f"effort={effort!r} must be a number from {LEAST_EFFORT} to {MOST_EFFORT:,}."
        )
    return float(effort)


def check_of(of: object) -> None:
    if not isinstance(of, str) or of not in ("outcomes", "actions"):
        raise ArgumentError(f'of={of!r} must be "outcomes", or "actions" to model the chooser.')


def _checked_memory(
    memory: MemoryLike, alphabet: Alphabet, max_states: float
) -> tuple[MemoryTerm, ...]:
    terms, form = tuple(dict.fromkeys(parse_memory(memory))), RowFormat(alphabet, censored=False)
    check_memory(terms, alphabet)
    if memory_of_terms(form, terms).n_states > max_states:
        raise ArgumentError(
            f"The given memory alone has more than {max_states:,} states. Raise max_states "
            "(--max-states), or lift the limit with None (none)."
        )
    return terms
