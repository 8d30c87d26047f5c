"""Events and memories in English."""

from collections.abc import Iterable, Sequence

from langrdp.export.wording import spell, visible
from langrdp.model.memory import AutomatonState
from langrdp.patterns import memories, terms
from langrdp.patterns.memories import ColumnName, MemoryTerm, Stages
from langrdp.patterns.printing import language_text
from langrdp.patterns.terms import ANY, EVERY, Choice, Column, ColumnTests, Domain, Literal, Term

MOST_ARCS = 16  # of an automaton that is put into words
LONGEST = 120  # characters of DSL text that stand in for words
VAGUE = "true", "false", "yes", "off", "none", "low", "high"  # without the name of their column


def series(items: Iterable[str], word: str = "and") -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} {word} {last}" if others else last


def column(name: ColumnName) -> str:
    if isinstance(name, Domain):
        return f"the {name.value}"
    text = name.name if isinstance(name, Column) else name
    if text in ("action", "observation", "reward", "ending"):
        return f"the {text}"
    return f"column {text}" if text.isdigit() else visible(text)


def events(pattern: Term) -> list[str]:
    """Each of a union's events: a word where one says it, such as `coffee`, or else `x=3`."""
    if isinstance(pattern, terms.Union):
        return [phrase for part in pattern.parts for phrase in events(part)]
    if isinstance(pattern, terms.Step) and pattern.reward == EVERY and pattern != ANY:
        sides = [_choice(choice) for choice in (pattern.action, pattern.observation)]
        if None not in sides:
            return [f"({sides[0]} → {sides[1]})" if all(sides) else "".join(filter(None, sides))]
    return [_text(language_text(pattern))]


def either(pattern: Term) -> str:
    return series(events(pattern), "or")


def remembered(term: MemoryTerm) -> str:
    """What follows "It remembers"."""
    match term:
        case memories.Stages():
            return _stages(term)
        case AutomatonState():
            return "the state of an automaton"
        case memories.Lag(name, 0):
            return f"the latest value of {column(name)}"
        case memories.Lag(name, k):
            return f"what {column(name)} was {k:,} step{'s' * (k > 1)} before the latest"
        case memories.First(name, pattern):
            when = "at the start" if pattern == ANY else f"at the first {either(pattern)}"
            return f"what {column(name)} was {when}"
        case memories.Last(name, pattern):
            return f"what {column(name)} was at the last {either(pattern)}"
        case memories.Count(pattern, most) if pattern == ANY:
            return f"the time, up to {most:,} steps"
        case memories.Count(pattern, 1):
            return f"whether it has seen {either(pattern)}"
        case memories.Count(pattern, most):
            return f"how often it has seen {either(pattern)}, up to {most:,} times"
        case memories.Balance(up, down, _):
            return f"how much more often it has seen {either(up)} than {either(down)}"
        case memories.Fading(pattern, percent, against):
            rival = f" against {either(against)}" if against else ""
            return f"a trace of {either(pattern)}{rival}, which keeps {percent}% at each step"
        case memories.Since(inner, reset):
            return f"{remembered(inner)} since the last {either(reset)}"
        case memories.Per(name, memories.Count(pattern, most), read) if pattern == ANY:
            if name is Domain.A and read is Domain.A:
                return f"{'whether' if most == 1 else 'how often'} it has taken each action before"
            value = (
                "its present value" if read == name else f"the value that {column(read)} has now"
            )
            return f"{'whether' if most == 1 else 'how often'} {column(name)} has had {value}"
        case memories.Per(name, inner, _):
            return f"for each value of {column(name)}, {remembered(inner)}"
    return f"how far the episode has got in {_text(str(term))}"


def n_stages(term: Stages) -> int:
    return 1 + max((max(source, target) for source, target, _ in term.arcs), default=0)


def _stages(term: Stages) -> str:
    n, arcs = n_stages(term), term.arcs
    if len(arcs) > MOST_ARCS or not arcs:
        return f"which of {n:,} states of an automaton it is in"
    onward = [arc for arc in arcs if arc[1] != 0]
    resets = [phrase for _, target, pattern in arcs if target == 0 for phrase in events(pattern)]
    if n == 2:
        sets = [phrase for _, _, pattern in onward for phrase in events(pattern)]
        if set(sets) == set(resets):
            return f"whether it has seen {series(sets, 'or')} an odd number of times"
        if not set(sets) & set(resets):
            since = f" since the last {series(resets, 'or')}" if resets else ""
            return f"whether it has seen {series(sets, 'or')}{since}"
    afresh = f", starting afresh at {series(resets, 'or')}" if resets else ""
    if [arc[:2] for arc in onward] == [(i, i + 1) for i in range(n - 1)] and n > 2:
        return f"how far it has got in {', then '.join(either(arc[2]) for arc in onward)}{afresh}"
    needs = _needs(onward)
    if needs and n == 2 ** len(needs):
        return f"which of {series(needs)} it has seen{afresh}"
    moves = (phrase for _, _, pattern in arcs for phrase in events(pattern))
    return f"which of {n} stages it is in (the stage changes at {series(moves, 'or')})"


def _needs(arcs: Sequence[tuple[int, int, Term]]) -> list[str]:
    """The events, if each stage is the set of those that have happened, in any order."""
    seen: dict[int, frozenset[str]] = {0: frozenset()}
    for source, target, pattern in arcs:
        if source not in seen or either(pattern) in seen[source]:
            return []
        if seen.setdefault(target, after := seen[source] | {either(pattern)}) != after:
            return []
    return list(dict.fromkeys(either(pattern) for _, _, pattern in arcs))


def _choice(choice: Choice) -> str | None:
    """Nothing for any label, and None if it takes DSL text to say."""
    if choice == EVERY:
        return ""
    if choice.negated or len(choice.options) != 1:
        return None
    (option,) = choice.options
    if isinstance(option, Literal):
        return spell(option.text)
    if not isinstance(option, ColumnTests):
        return None
    parts = []
    for name, test in option.tests:
        if not isinstance(name, Literal) or not (label := _choice(test)):
            return None
        is_word = label.isalpha() and len(label) > 2 and label.lower() not in VAGUE
        parts.append(label if is_word else f"{column(name.text)}={label}")
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _text(text: str) -> str:
    text = visible(" ".join(text.split()))
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…"
