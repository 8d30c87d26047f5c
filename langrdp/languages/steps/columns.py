"""A step as one row of columns: the action's, then the observation's, then the reward."""

from collections.abc import Iterable, Mapping

from langrdp.core.errors import PatternError, did_you_mean
from langrdp.core.labels import Label, quoted, text
from langrdp.episodes.alphabet import Alphabet
from langrdp.languages.steps.labels import listed
from langrdp.patterns import terms
from langrdp.patterns.memories import ColumnName
from langrdp.patterns.terms import EVERY, Choice, Column, Domain, Literal, Span, Term


def column_names(alphabet: Alphabet) -> list[ColumnName]:
    """How a memory names each column of the row."""
    names = _names(alphabet)
    actions: list[ColumnName] = [
        Column(Domain.A, name) if name in names[Domain.O] else name for name in names[Domain.A]
    ]
    return [*(actions if len(actions) > 1 else [Domain.A]), *names[Domain.O], Domain.R]


def columns_of(name: ColumnName, alphabet: Alphabet) -> range:
    """The places in the row that a name stands for: one, but for a whole action or observation.

    A bare name is an observation's column if there is one such, and otherwise an action's.
    A position, such as "0", counts within the observation.
    """
    names = _names(alphabet)
    n_actions, n_observed = len(names[Domain.A]), len(names[Domain.O])
    spans = {
        Domain.A: range(n_actions),
        Domain.O: range(n_actions, n_actions + n_observed),
        Domain.R: range(n_actions + n_observed, n_actions + n_observed + 1),
    }
    if isinstance(name, Domain):
        return spans[name]
    kinds = [Domain.O, Domain.A] if isinstance(name, str) else [name.kind]
    word = name if isinstance(name, str) else name.name
    places = [(kind, names[kind].index(word)) for kind in kinds if word in names[kind]]
    places += [(kinds[0], i) for i in range(len(names[kinds[0]])) if str(i) == word]
    if places:
        kind, place = places[0]
        return spans[kind][place : place + 1]
    known = [other for kind in kinds for other in names[kind]]
    hint = did_you_mean(word, known)
    if word in (kind.value for kind in Domain):
        hint = f" For the whole {word}, write {word} with no quotes."
    raise PatternError(f"The log has no column {quoted(word)}.{hint} It has {listed(known)}.")


def columns_tested(term: Term, alphabet: Alphabet) -> set[int]:
    """The columns of the observation that a language looks at, numbered from 0."""
    every, found = columns_of(Domain.O, alphabet), set[int]()
    for part in term.walk():
        for option in (
            part.observation.options if isinstance(part, terms.Step | terms.Start) else ()
        ):
            if not isinstance(option, terms.ColumnTests):
                return set(range(len(every)))
            names = (name.text for name, _ in option.tests if isinstance(name, Literal))
            found |= {columns_of(Column(Domain.O, name), alphabet)[0] for name in names}
    return {place - every[0] for place in found}


def step_pattern(labels: Mapping[ColumnName, Label], alphabet: Alphabet) -> Term:
    """The one-step pattern that asks for these labels in these columns."""
    names = _names(alphabet)
    row = [(kind, name) for kind in (Domain.A, Domain.O) for name in names[kind]]
    choices = dict.fromkeys(Domain, EVERY)
    tests: dict[Domain, dict[int, Choice]] = {Domain.A: {}, Domain.O: {}}
    for name, label in labels.items():
        place, is_label = columns_of(name, alphabet)[0], Choice((Literal(text(label)),))
        if name is Domain.R:
            choices[name] = Choice((terms.Comparison("=", _bin_of(label, alphabet)),))
        elif isinstance(name, Domain) or _is_plain(kind := row[place][0], alphabet):
            choices[row[place][0]] = is_label
        else:
            tests[kind][place] = is_label
    for kind, found in tests.items():
        if pairs := tuple((Literal(row[place][1]), found[place]) for place in sorted(found)):
            choices[kind] = Choice((terms.ColumnTests(pairs),))
    return terms.Step(*choices.values())


def any_of(patterns: Iterable[Term]) -> Term:
    """The union of one-step patterns."""
    return terms.joined(terms.Union, list(patterns) or [terms.Step(Choice(()))])


def _names(alphabet: Alphabet) -> dict[Domain, list[str]]:
    sides = {Domain.A: alphabet.schema.actions, Domain.O: alphabet.schema.observations}
    return {kind: [column.name for column in side.columns] for kind, side in sides.items()}


def _is_plain(kind: Domain, alphabet: Alphabet) -> bool:
    schema = alphabet.schema
    return not (schema.actions if kind is Domain.A else schema.observations).is_tuple


def _bin_of(reward: float, alphabet: Alphabet) -> Span:
    code = alphabet.reward_code(reward)
    if alphabet.reward_bins is None or code is None:
        return Span(float(reward), float(reward))
    return Span(*alphabet.reward_bins[code])
