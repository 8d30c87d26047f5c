"""A slow matcher that follows the definitions, and shares no code with the DFAs."""

from functools import cache
from itertools import product

from langrdp.episodes.alphabet import Alphabet
from langrdp.patterns import terms

# Not every step is logged: "b" never earns -1, and "y" never follows "a" with reward 0.
SMALL = Alphabet(
    ("a", "b"),
    ("x", "y"),
    (-1.0, 0.0, 1.0),
    ((0, 0, 0), (0, 0, 1), (0, 1, 2), (1, 0, 1), (1, 1, 2)),
)


def dense(n_actions, n_observations, n_rewards, every=1):
    """An alphabet whose log holds one in `every` of the steps that its labels can form."""
    steps = list(product(range(n_actions), range(n_observations), range(n_rewards)))[::every]
    return Alphabet(
        tuple(f"a{i:03}" for i in range(n_actions)),
        tuple(f"o{i:03}" for i in range(n_observations)),
        tuple(map(float, range(n_rewards))),
        tuple(steps),
    )


def words(alphabet, longest):
    """Every sequence of step codes up to a length."""
    codes = range(len(alphabet.steps))
    return [word for length in range(longest + 1) for word in product(codes, repeat=length)]


def trace(alphabet, word, first=None):
    return [first, *map(alphabet.step, word)]


def passes(choice, value):
    def meets(option):
        if isinstance(option, terms.Literal):
            return option.text == value
        low, high = option.operand
        verdicts = {"<": value < low, "<=": value <= high, ">": value > high, ">=": value >= low}
        return verdicts.get(option.operator, low <= value <= high)

    return any(map(meets, choice.options)) != choice.negated


def matches(language, trace):
    first, *steps = trace

    def after(part, starts, stop):
        return {j for i in starts for j in range(i, stop + 1) if holds(part, i, j)}

    @cache
    def holds(term, i, j):
        match term:
            case terms.Step():
                return j == i + 1 and all(map(passes, term.choices.values(), steps[i]))
            case terms.Start():
                return i == j and passes(term.observation, first)
            case terms.Union():
                return any(holds(part, i, j) for part in term.parts)
            case terms.Intersection():
                return all(holds(part, i, j) for part in term.parts)
            case terms.Complement():
                return not holds(term.parts[0], i, j)
            case terms.Concatenation():
                ends = {i}
                for part in term.parts:
                    ends = after(part, ends, j)
                return j in ends
        ends, most = {i}, term.least + j - i if term.most is None else term.most
        for rounds in range(most + 1):
            if rounds >= term.least and j in ends:
                return True
            ends = after(term.parts[0], ends, j)
        return False

    return holds(language.term, 0, len(steps))


def run_tables(bound, word):
    """Whether each language that was built holds of the word, by a kernel's backward pass."""
    verdicts = []
    for group in bound.groups:
        accepts = [-1 if accepting else 0 for accepting in group.accepting]
        for step in reversed(word):
            after, accepts = accepts, [0] * len(accepts)
            for (source, target), row in zip(group.arcs, group.masks[step], strict=True):
                accepts[source] |= sum(int(w) << 64 * i for i, w in enumerate(row)) & after[target]
        verdicts += [bool(accepts[0] >> b & 1) for b in range(group.n_languages)]
    return verdicts
