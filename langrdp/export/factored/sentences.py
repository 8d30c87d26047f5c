"""What a factored model remembers, and what depends on what, in sentences."""

from dataclasses import replace

from langrdp.core.labels import Label
from langrdp.core.wording import counted, shortlist
from langrdp.export.factored.phrases import column, n_stages, remembered, series
from langrdp.export.wording import number, spell
from langrdp.model.memory import Memory
from langrdp.model.rdp import RDP
from langrdp.model.trees.outline import Asked, Condition, Outline, Payoff
from langrdp.patterns.memories import MemoryTerm, Stages
from langrdp.solving.mdp import INITIAL

MOST_LISTED = 6
MOST_PAYOFFS = 3  # a reward with more best cases than this is not put into words


def outline_of(rdp: RDP) -> Outline | None:
    """None unless the model is factored. That of a log without rewards says nothing of them."""
    if (outline := Outline.of(rdp)) is None or any(rdp.alphabet.rewards):
        return outline
    columns = {name: asked for name, asked in outline.dependencies.items() if name != "reward"}
    return replace(outline, dependencies=columns, irrelevant=[])


def finding(outline: Outline) -> str:
    """One or two sentences for each thing that it remembers, and for what it can ignore."""
    own = [remembered(term) for term in outline.memories]
    sentences = [f"It {'also ' * (i > 0)}remembers {phrase}." for i, phrase in enumerate(own)]
    if not own:
        kept = [title(outline, term) for term in outline.latest]
        sentences = [f"It remembers nothing{f' but {series(kept)}' if kept else ''}."]
    if outline.irrelevant and len(outline.dependencies) > 2:
        names = list(map(column, outline.irrelevant))
        listed = series(names) if len(names) <= MOST_LISTED else shortlist(names, MOST_LISTED)
        subject = listed[0].upper() + listed[1:] if listed.startswith("column ") else listed
        sentences.append(f"{subject} make{'s' * (len(names) == 1)} no difference to the reward.")
    return " ".join(sentences)


def lines(outline: Outline) -> list[str]:
    """The finding, the best rewards, and what each column depends on."""
    found = [finding(outline), *map(_behavioural, outline.behavioural)]
    found += [_payoff(outline, payoff) for payoff in best_payoffs(outline)]
    found.append("What each column depends on:")
    return found + [f"  {name}: {causes}" for name, causes in dependencies(outline).items()]


def dependencies(outline: Outline) -> dict[str, str]:
    return {
        column(name).removeprefix("the "): ", ".join(
            dict.fromkeys(name_of(outline, a) for a in asked)
        )
        or "nothing"
        for name, asked in outline.dependencies.items()
    }


def best_payoffs(outline: Outline) -> list[Payoff]:
    """The leaves that pay clearly more than the rest, if they are few."""
    payoffs = outline.payoffs
    middle = (payoffs[0].mean + payoffs[-1].mean) / 2
    best = [payoff for payoff in payoffs if payoff.mean > middle]
    return best if len(best) <= MOST_PAYOFFS else []


def title(outline: Outline, term: MemoryTerm) -> str:
    """A short name for one of the memories."""
    if term in outline.latest:
        return f"the last {column(outline.latest[term]).removeprefix('the ')}"
    if len(outline.memories) == 1:
        return "the stage" if isinstance(term, Stages) and n_stages(term) > 1 else "the memory"
    return f"memory {outline.memories.index(term) + 1}"


def name_of(outline: Outline, asked: Asked) -> str:
    if asked.memory is None:
        return column(asked.column or "")
    name = title(outline, asked.memory)
    return name if asked.column is None else f"whether {column(asked.column)} equals {name}"


def condition(outline: Outline, given: Condition) -> str:
    asked, passing, failing = given
    if asked.memory is not None and asked.column is not None:
        verb = "equals" if True in passing else "differs from"
        if passing == [None]:
            return f"{title(outline, asked.memory)} is still empty"
        return f"{column(asked.column)} {verb} {title(outline, asked.memory)}"
    passing, failing = _present(passing), _present(failing)
    negated = len(failing) < len(passing)
    labels = [spell(label) for label in (failing if negated else passing)] or ["empty"]
    values = series(labels, "or") if len(labels) <= MOST_LISTED else shortlist(labels, MOST_LISTED)
    return f"{name_of(outline, asked)} is {'not ' * negated}{values}"


def holdings(outline: Outline, memory: Memory, state: int) -> tuple[tuple[str, Label], ...]:
    """What each memory holds in a state, but for those that depend on the action to be taken."""
    held = memory.read(memory.slots_of([state]), memory.form.blank(1)).held
    return tuple(
        (title(outline, term), reading.labels[held[term][0]])
        for term, reading in memory.readings.items()
        if state != INITIAL and not reading.depends_on_action
    )


def _present(labels: list[Label]) -> list[Label]:
    return [label for label in labels if label is not None]


def _payoff(outline: Outline, payoff: Payoff) -> str:
    when = series(condition(outline, each) for each in payoff.conditions)
    samples = counted(payoff.samples, "logged step")
    return f"A step earns {number(payoff.mean)} where {when} ({samples})."


def _behavioural(term: MemoryTerm) -> str:
    return (
        f"The log's successes keep to a pattern in {remembered(term)}. It cannot show that all "
        "of that is needed, so the plan keeps to it too."
    )
