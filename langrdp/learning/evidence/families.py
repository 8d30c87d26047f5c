"""What a user's own family did for a model."""

import re
from collections import defaultdict

from langrdp.core.wording import shortlist
from langrdp.languages.families import BoundFamily, Family
from langrdp.learning.automata.constants import MAX_STATES, PILOT_STEPS
from langrdp.learning.factored.registers import candidates
from langrdp.learning.factored.sample import ColumnSample
from langrdp.learning.part import Part
from langrdp.model.evidence import Separator
from langrdp.model.rdp import RDP
from langrdp.patterns.memories import call_of
from langrdp.patterns.printing import memory_call_text

MOST_QUESTIONS = 100_000  # of one window, that are looked through
_OF_A_LANGUAGE = re.compile(r"\.\{\d+\} & !?\((.*)\)")  # no default question has this form


def use_of_family(model: RDP, family: Family, part: Part) -> tuple[str, ...]:
    """Its languages that are the clearest difference between two states, and its memories."""
    bound, pairs = family.bind(part.log.alphabet), defaultdict[str, set[str]](set)
    for state in range(min(model.n_states, MAX_STATES)):
        if (separator := model.memory.separator(state)) and (own := _own(separator, bound)):
            pairs[own].add("{} from {}".format(*sorted([state, separator.neighbour])))
    lines = [f"{own} tells state {shortlist(sorted(found), 5)}." for own, found in pairs.items()]
    offered = candidates(ColumnSample.of(part, PILOT_STEPS), family)
    kept = (memory for memory in offered if memory in model.memory.readings)
    lines += [f"It remembers {memory_call_text(call_of(memory))}." for memory in kept]
    return tuple(lines) or ("None of it was needed: the model rests on the default questions.",)


def _own(separator: Separator, bound: BoundFamily) -> str | None:
    if found := _OF_A_LANGUAGE.fullmatch(separator.language):
        return found[1]
    for window in bound.questions:
        conditions = map(window.condition, range(min(window.n_questions, MOST_QUESTIONS)))
        outcomes = map(window.outcome, range(window.n_outcomes))
        if separator.language in outcomes and (separator.condition or "") in conditions:
            return f"{separator.language} after {separator.condition}"
    return None
