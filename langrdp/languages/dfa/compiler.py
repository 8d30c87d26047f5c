"""From a shape to its minimal DFA, which reads classes of steps.

automata-lib holds and minimises each DFA. Its own constructions have no size guard, so the
states are explored here, by one crawl that stops at the limits.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import TypeAlias, TypeVar

from langrdp.core.errors import LimitError
from langrdp.core.numbering import Numbering
from langrdp.languages.dfa.transitions import Transitions
from langrdp.patterns import terms
from langrdp.patterns.source import Place, error_at
from langrdp.patterns.terms import Term

MAX_STATES = 20_000
MAX_WORK = 1_000_000  # over all the DFAs that lead to one language's; a transition costs 1
STATE_WORK = 6

State = TypeVar("State", bound=Hashable)
Threads: TypeAlias = frozenset[tuple[int, int]]
Way: TypeAlias = tuple[frozenset[int], int | None]


@dataclass
class _TooLargeError(Exception):
    limit: str
    origin: Place | None = None  # the innermost definition that was being built


def compiled(shape: Term, signatures: tuple[int, ...], place: Place | None) -> Transitions:
    """The shape's DFA, where class `c` is in slot `i` if bit `i` of `signatures[c]` is set."""
    try:
        return _compiled(shape, signatures)
    except _TooLargeError as error:
        message = (
            f"This pattern's DFA is past the limit of {error.limit}. Use smaller counts, and keep "
            "fixed gaps after '...' short: each step of one, as in ... p .{30}, doubles the DFA."
        )
        raise error_at(error.origin or place, message, LimitError) from None


@lru_cache(maxsize=256)
def _compiled(shape: Term, signatures: tuple[int, ...]) -> Transitions:
    return _Compiler(signatures).dfa(shape)


class _Compiler:
    def __init__(self, signatures: tuple[int, ...]) -> None:
        self._signatures, self._work = signatures, 0
        self._known: dict[Term, Transitions] = {}

    def dfa(self, term: Term) -> Transitions:
        if term not in self._known:
            try:
                self._known[term] = self._build(term)
            except _TooLargeError as error:
                error.origin = error.origin or term.origin
                raise
        return self._known[term]

    def _build(self, term: Term) -> Transitions:
        if isinstance(term, terms.Slot | terms.Step):
            inside = [
                isinstance(term, terms.Step) or signature >> term.index & 1
                for signature in self._signatures
            ]
            return self._crawl(0, lambda q, c: 1 if q == 0 and inside[c] else 2, lambda q: q == 1)
        if isinstance(term, terms.Concatenation):
            return self._sequence(term.parts)
        parts = [self.dfa(part) for part in term.parts]
        match term:
            case terms.Complement():
                return Transitions(parts[0].next, [not verdict for verdict in parts[0].accepting])
            case terms.Repeat():
                return self._repeat(parts[0], term.least, term.most)
            case terms.Until():
                return self._until(*parts)
            case terms.Automaton():
                return self._automaton(term, parts)
        verdict = any if isinstance(term, terms.Union) else all
        return _by_halves(lambda left, right: self._product(left, right, verdict), parts)

    def _product(
        self, left: Transitions, right: Transitions, verdict: Callable[[Iterable[bool]], bool]
    ) -> Transitions:
        return self._crawl(
            (0, 0),
            lambda pair, c: (left.next[pair[0]][c], right.next[pair[1]][c]),
            lambda pair: verdict([left.accepting[pair[0]], right.accepting[pair[1]]]),
        )

    def _sequence(self, parts: Sequence[Term]) -> Transitions:
        """From the right, since `p .{40} ...` is small where `... p .{40}` is not."""
        pieces = []
        for fixed, run in groupby(parts, lambda part: part.width is not None):
            dfas = [self.dfa(part) for part in run]
            pieces += [_by_halves(self._then, dfas)] if fixed else dfas
        whole = pieces.pop() if pieces else self._crawl(True, lambda *_: False, bool)
        for piece in reversed(pieces):
            whole = self._then(piece, whole)
        return whole

    def _then(self, head: Transitions, tail: Transitions) -> Transitions:
        self._work += STATE_WORK * len(tail.next)  # for comparing its states

        def settled(state: int, begun: list[int]) -> tuple[int, frozenset[int]]:
            self._work += len(begun) // 4
            return state, tail.essential(begun + [0] * head.accepting[state])

        return self._crawl(
            settled(0, []),
            lambda pair, c: settled(head.next[pair[0]][c], [tail.next[q][c] for q in pair[1]]),
            lambda pair: any(tail.accepting[q] for q in pair[1]),
        )

    def _repeat(self, body: Transitions, least: int, most: int | None) -> Transitions:
        """A thread is the number of finished rounds, and a state within the next."""
        least = 0 if body.accepting[0] else least

        def follow(state: tuple[bool, Threads], c: int) -> tuple[bool, Threads]:
            self._work += len(state[1])
            threads = {(n, body.next[q][c]) for n, q in state[1] if not body.dead[body.next[q][c]]}
            finished = {n + 1 for n, q in threads if body.accepting[q]}
            threads |= {(min(n, least) if most is None else n, 0) for n in finished if n != most}
            return any(n >= least for n in finished), frozenset(threads)

        first: Threads = frozenset([(0, 0)] if most != 0 else [])
        return self._crawl((least == 0, first), follow, lambda state: state[0])

    def _until(self, hold: Transitions, goal: Transitions) -> Transitions:
        """A way to accept is some runs of `hold`, which all must, and a run of `goal`.

        The way whose run of `goal` has yet to begin has None for it.
        """
        safe = hold.stuck(accepting=True)

        def follow(ways: frozenset[Way], c: int) -> frozenset[Way]:
            moved: set[Way] = set()
            for runs, run in ways:
                for held, begun in (
                    [(runs, 0), (runs | {0}, None)] if run is None else [(runs, run)]
                ):
                    after = frozenset(hold.next[q][c] for q in held if not safe[hold.next[q][c]])
                    reached = None if begun is None else goal.next[begun][c]
                    is_lost = reached is not None and goal.dead[reached]
                    if not is_lost and not any(hold.dead[q] for q in after):
                        moved.add((after, reached))
            self._work += len(moved) ** 2 // 4
            return frozenset(
                (runs, run)
                for runs, run in moved
                if not any(fewer < runs and same == run for fewer, same in moved)
            )

        def accepts(way: Way) -> bool:
            runs, run = way
            return run is not None and goal.accepting[run] and all(hold.accepting[q] for q in runs)

        first: frozenset[Way] = frozenset([(frozenset(), None)])
        return self._crawl(first, follow, lambda ways: any(map(accepts, ways)))

    def _automaton(self, term: terms.Automaton, patterns: list[Transitions]) -> Transitions:
        targets: dict[tuple[int, int], list[int]] = defaultdict(list)
        for (source, target), pattern in zip(term.arcs, patterns, strict=True):
            for c, state in enumerate(pattern.next[0]):
                if pattern.accepting[state]:
                    targets[source, c].append(target)
        return self._crawl(
            frozenset([term.initial]),
            lambda states, c: frozenset(t for state in states for t in targets[state, c]),
            lambda states: not term.accepting.isdisjoint(states),
        )

    def _crawl(
        self,
        initial: State,
        follow: Callable[[State, int], State],
        accepts: Callable[[State], bool],
    ) -> Transitions:
        from automata.fa.dfa import DFA

        symbols = [str(c) for c in range(len(self._signatures))]
        numbers = Numbering(initial)
        transitions: dict[int, dict[str, int]] = {}
        for number, state in enumerate(numbers.found):
            transitions[number] = {s: numbers[follow(state, c)] for c, s in enumerate(symbols)}
            self._work += len(symbols) + STATE_WORK
            if len(numbers) > MAX_STATES:
                raise _TooLargeError(f"{MAX_STATES:,} states")
            if self._work > MAX_WORK:
                raise _TooLargeError(f"{MAX_WORK:,} steps of work")
        dfa = DFA(
            states=set(transitions),
            input_symbols=set(symbols),
            transitions=transitions,
            initial_state=0,
            final_states={number for state, number in numbers.items() if accepts(state)},
        )
        return Transitions.of(dfa.minify(), symbols)


def _by_halves(
    join: Callable[[Transitions, Transitions], Transitions], parts: list[Transitions]
) -> Transitions:
    if len(parts) == 1:
        return parts[0]
    middle = len(parts) // 2
    return join(_by_halves(join, parts[:middle]), _by_halves(join, parts[middle:]))
