"""What there is to say of one state, as values and in words."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from langrdp.core.labels import Label
from langrdp.core.wording import counted, shortlist
from langrdp.export.view import laid_out
from langrdp.export.wording import (
    number,
    percent,
    spell,
    spell_history,
    spell_outcome,
    visible,
)
from langrdp.model.evidence import Separator
from langrdp.solving.mdp import INITIAL

MOST_ACTIONS, MOST_OUTCOMES = 8, 4  # in words; the values hold them all


class Outcome(NamedTuple):
    observation: Label
    reward: float
    probability: float
    next_state: int

    def __str__(self) -> str:
        return f"{spell_outcome(self.observation, self.reward)} {percent(self.probability)}"


@dataclass(frozen=True)
class Prediction:
    """What followed an action in a state, the likeliest first."""

    action: Label  # None in the initial state, which predicts the first observation
    tries: int | None  # None in an exact model, as are a state's visits
    outcomes: tuple[Outcome, ...]

    def __str__(self) -> str:
        return self.spelled()

    def spelled(self, acts: bool = True) -> str:
        action, outcomes = f"{spell(self.action)} → " * acts, list(map(str, self.outcomes))
        if self.action is None:
            action = "start → "
            outcomes = [f"{spell(o.observation)} {percent(o.probability)}" for o in self.outcomes]
        tries = "" if self.tries is None else f"  [{counted(self.tries, 'time')}]"
        return f"{action}{shortlist(outcomes, MOST_OUTCOMES)}{tries}"


@dataclass(frozen=True, repr=False)
class StateExplanation:
    state: int
    time: int | None  # in a layered model
    visits: int | None  # in the log
    history: tuple[Any, ...]  # a trace that leads here
    predictions: tuple[Prediction, ...]  # the most tried first
    end_probability: float
    actions: tuple[tuple[Label, float], ...]  # the policy's, with their takings in an episode
    separator: Separator | None
    memory: tuple[tuple[str, Label], ...] = ()  # what each of a factored model's memories holds
    name: str | None = None  # that a machine's file gave it
    acts: bool = True  # whether the log has actions, to spell its steps with

    @property
    def title(self) -> str:
        time = "" if self.time is None or self.state == INITIAL else f" at time {self.time}"
        visits = "" if self.visits is None else f": {counted(self.visits, 'visit')} in the log"
        name = f" ({visible(self.name)})" if self.name else ""
        return f"State {self.state}{name}{time}{visits}"

    def sections(self) -> dict[str, list[str]]:
        """Lines of text, by their heading."""
        unreached = "before the first observation" if self.state == INITIAL else "none leads here"
        is_listed = self.visits is not None or not self.memory
        sections = {
            "memory": [f"{name}: {spell(held)}" for name, held in self.memory],
            "history": [spell_history(self.history, self.acts) if self.history else unreached]
            * is_listed,
            "predicts": self._predicts() * is_listed,
            "policy": self._policy(),
            "differs": self._differs(),
        }
        return {heading: lines for heading, lines in sections.items() if lines}

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for JSON."""
        predictions = [
            {**vars(prediction), "outcomes": [o._asdict() for o in prediction.outcomes]}
            for prediction in self.predictions
        ]
        return {
            **{name: value for name, value in vars(self).items() if name != "acts"},
            "predictions": predictions,
            "actions": [{"action": action, "per_episode": n} for action, n in self.actions],
            "separator": self.separator and asdict(self.separator),
        }

    def __repr__(self) -> str:
        return laid_out(self)

    def _predicts(self) -> list[str]:
        lines = [prediction.spelled(self.acts) for prediction in self.predictions[:MOST_ACTIONS]]
        if rest := self.predictions[MOST_ACTIONS:]:
            lines.append(
                f"and {counted(len(rest), 'rarer action' if self.visits else 'more action')}"
            )
        if self.end_probability:
            lines.append(f"{percent(self.end_probability)} of steps into here end the episode")
        return lines or ["nothing: no logged episode goes on from here"]

    def _policy(self) -> list[str]:
        if not self.actions:
            return []
        action, total = spell(self.actions[0][0]), sum(n for _, n in self.actions)
        if not total:
            return [f"never acts here, but would take {action}"]
        if len(self.actions) > 1:
            shares = [f"{spell(each)} {percent(n / total)}" for each, n in self.actions]
            action = f"{shortlist(shares, MOST_ACTIONS)}, by the time left"
        return [f"{action}  [{number(float(f'{total:.3g}'))} per episode]"]

    def _differs(self) -> list[str]:
        if (separator := self.separator) is None:
            return []
        other, language = f"state {separator.neighbour}", visible(separator.language)
        frequencies = f"{_frequency(separator.here)} here, {_frequency(separator.there)} in {other}"
        if separator.condition is None:
            return [f"from {other}, in how often the rest of the episode is", language, frequencies]
        when = "the next time of" if separator.condition.startswith("...") else "next steps of"
        return [
            f"from {other}, in how often, given {when}",
            visible(separator.condition),
            f"the last step is {language}",
            frequencies,
        ]


def _frequency(counts: tuple[int, int]) -> str:
    hits, asked = counts
    return f"{percent(hits / asked)} ({hits:,} of {asked:,})" if asked else "never asked"
