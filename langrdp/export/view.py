"""What each kind of model must say of itself, to be summed up, drawn and explained."""

from abc import ABC, abstractmethod
from math import inf
from typing import Any, Protocol

from langrdp.core.labels import text
from langrdp.core.wording import counted
from langrdp.export.picture import Picture
from langrdp.export.wording import percent, spell
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy

SHAPES = {"cyclic": "shared across time (cyclic)", "layered": "each tied to one time (layered)"}


class Record(Protocol):
    """What there is to say of one state."""

    @property
    def state(self) -> int: ...

    @property
    def title(self) -> str: ...

    def sections(self) -> dict[str, list[str]]:
        """Lines of text, by their heading."""

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for JSON."""


class View(ABC):
    """A model as a reader sees it, with any policy that was planned on it."""

    def __init__(self, rdp: RDP, policy: Policy | None) -> None:
        self.rdp, self.policy = rdp, policy

    @abstractmethod
    def finding(self) -> str:
        """What it remembers, in a plain sentence or two."""

    @abstractmethod
    def details(self) -> list[str]:
        """The lines of the summary that follow the finding."""

    @abstractmethod
    def picture(self, max_states: int | None) -> Picture: ...

    @abstractmethod
    def record(self, state: int) -> Record: ...

    @abstractmethod
    def states(self) -> list[int]:
        """All that can be listed, the busiest first."""

    def notable_states(self) -> list[int]:
        """Those that a summary or a report may explain unasked."""
        return self.states()

    def preface(self) -> list[str]:
        """What `explain` says before the states."""
        return []

    def facts(self) -> dict[str, Any]:
        """What the summary's JSON has for this kind of model alone."""
        return {}

    def cuts(self) -> list[str]:
        """Where each column of numbers is cut into bins."""
        lines = []
        for column in self.rdp.alphabet.schema.observations.columns:
            if edges := sorted({x for ends in column.ranges.values() for x in ends} - {inf, -inf}):
                lines.append(
                    f"The column {spell(column.name)} is cut at {', '.join(map(text, edges))}."
                )
        return lines

    def forgone(self) -> list[str]:
        """What `max_states` cost, if that is clear."""
        loss = self.rdp.evidence and self.rdp.evidence.log_loss
        if not (loss and loss.forgone):
            return []
        gain = max(loss.memoryless - loss.model, 0)
        share = percent(gain / (gain + loss.forgone.gain))
        kept = f"This one keeps {share} of what that gains over having no memory."
        return [f"{loss.forgone.finding} {kept}"]

    def size(self) -> str:
        return f"The model has {counted(self.rdp.n_states, 'state')}, {SHAPES[self.rdp.shape]}."


def laid_out(record: Record) -> str:
    rows = [
        f"  {'' if index else heading:<10}{line}"
        for heading, lines in record.sections().items()
        for index, line in enumerate(lines)
    ]
    return "\n".join([record.title, *rows])
