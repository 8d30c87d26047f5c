"""What there is to say of one of a chooser's states, as values and in words."""

from dataclasses import dataclass
from typing import Any

from langrdp.core.labels import Label
from langrdp.core.wording import counted, shortlist
from langrdp.export.chooser.arrows import Guard
from langrdp.export.view import laid_out
from langrdp.export.wording import percent, spell
from langrdp.solving.mdp import INITIAL

MOST_CHOICES, MOST_GUARDS = 6, 8  # in words; the values hold them all


@dataclass(frozen=True, repr=False)
class ChoiceExplanation:
    state: int
    visits: int | None  # the choices that the log made there, if the states can be listed
    choices: dict[Label, float]
    moves: tuple[Guard, ...]  # in an automaton
    last_step: str  # what it holds of the latest steps, in any other model

    @property
    def title(self) -> str:
        if self.state == INITIAL:
            return "State 0: before the first observation"
        visits = "" if self.visits is None else f": {counted(self.visits, 'choice')} in the log"
        return f"State {self.state}{visits}"

    def sections(self) -> dict[str, list[str]]:
        moves = [
            f"{when or 'always'} → state {state}  [{counted(times, 'time')}]"
            for when, state, times in self.moves[:MOST_GUARDS]
        ]
        if rest := self.moves[MOST_GUARDS:]:
            moves.append(f"and {counted(len(rest), 'rarer move')}")
        sections = {
            "after": [self.last_step] * bool(self.last_step),
            "chooses": [shortlist(chances(self.choices), MOST_CHOICES)] * bool(self.choices),
            "moves": moves,
        }
        return {heading: lines for heading, lines in sections.items() if lines}

    def to_dict(self) -> dict[str, Any]:
        choices = [{"action": action, "probability": p} for action, p in self.choices.items()]
        return {**vars(self), "choices": choices, "moves": [move._asdict() for move in self.moves]}

    def __repr__(self) -> str:
        return laid_out(self)


def chances(choices: dict[Label, float]) -> list[str]:
    """The likeliest first."""
    ranked = sorted(choices.items(), key=lambda pair: -pair[1])
    return [f"{spell(action)}: {percent(chance)}" for action, chance in ranked if chance]
