"""Learn random distributions over strings, beside AALpy, and write docs/figures/automata.md."""

import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax, softmax

import langrdp
from benchmarks.measure import machine, publish, table

LEARNED, SCORED, DISTINCT = 20_000, 5_000, 1_000  # strings
WORDS, STOP, RANDOM_DFAS = (300, 3_000), 0.3, 5
START, END = -2, -1  # symbols, for AALpy


class Problem(NamedTuple):
    kind: str  # "HMM", "nondeterministic" or "deterministic"
    states: int
    symbols: int
    emitted: float  # the share of the symbols that a state can emit
    successors: int  # of a state, or of a state and a symbol
    seed: int = 0


PROBLEMS = [
    Problem("HMM", 20, 8, 0.4, 3),
    Problem("HMM", 40, 14, 0.3, 3),
    Problem("HMM", 60, 10, 0.4, 4),
    Problem("nondeterministic", 20, 6, 0.5, 2),
    Problem("nondeterministic", 40, 10, 0.4, 2),
    Problem("nondeterministic", 60, 14, 0.25, 2),
    Problem("deterministic", 30, 8, 0.5, 1),
    Problem("deterministic", 70, 14, 0.3, 1),
]


class Source(NamedTuple):
    """A probabilistic automaton, drawn much as those of the PAutomaC competition were."""

    first: np.ndarray  # by state
    moves: np.ndarray  # by state, symbol and next state
    stop: np.ndarray  # by state

    @classmethod
    def of(cls, problem: Problem) -> "Source":
        kind, n, symbols, emitted, successors, seed = problem
        rng = np.random.default_rng([n, symbols, seed])

        def sparse(size: int, count: int) -> np.ndarray:
            chances = np.zeros(size)
            chances[rng.choice(size, count, replace=False)] = rng.dirichlet(np.ones(count))
            return chances

        moves, stop = np.zeros((n, symbols, n)), np.zeros(n)
        for state in range(n):
            ends = rng.random() < emitted
            outcomes = rng.dirichlet(np.ones(max(round(emitted * symbols), 2) + ends))
            stop[state], shared = outcomes[-1] * ends, sparse(n, successors)
            chosen = rng.choice(symbols, len(outcomes) - ends, replace=False)
            for symbol, chance in zip(chosen, outcomes, strict=False):
                moves[state, symbol] = chance * (shared if kind == "HMM" else sparse(n, successors))
        return cls(sparse(n, successors), moves, stop)

    @classmethod
    def of_dfa(cls, targets: list[list[int]], accepting: list[int]) -> "Source":
        """Symbols come evenly, and a word may stop wherever the DFA accepts."""
        n, symbols = np.shape(targets)
        stop = STOP * np.isin(np.arange(n), accepting)
        moves = np.eye(n)[targets] * ((1 - stop) / symbols)[:, None, None]
        return cls(np.eye(n)[0], moves, stop)

    def sample(self, count: int, seed: int) -> list[list[int]]:
        rng, n = np.random.default_rng(seed), len(self.first)
        below = np.c_[self.moves.reshape(n, -1), self.stop].cumsum(axis=1)
        strings: list[list[int]] = [[] for _ in range(count)]
        going, state = np.arange(count), rng.choice(n, count, p=self.first)
        while len(going):
            drawn = (below[state] < rng.random((len(going), 1))).sum(axis=1)
            goes_on = drawn < self.moves[0].size
            going, (symbol, state) = going[goes_on], np.divmod(drawn[goes_on], n)
            for index, each in zip(going.tolist(), symbol.tolist(), strict=True):
                strings[index].append(each)
        return strings

    def log_probability(self, string: list[int]) -> float:
        belief, total = self.first, 0.0
        for symbol in string:
            belief = belief @ self.moves[:, symbol]
            belief, total = belief / belief.sum(), total + np.log(belief.sum())
        return float(total + np.log(belief @ self.stop))


def alergia(strings: list[list[int]]) -> Any:
    from aalpy.learning_algs import run_Alergia

    return run_Alergia([[START, *string, END] for string in strings], automaton_type="mc")


def alergias_log_probabilities(chain: Any, strings: list[list[int]], symbols: int) -> np.ndarray:
    """A little of each step's chance is spread evenly, as much as serves it best."""
    leads = {s: {t.output: (t, p) for t, p in s.transitions} for s in chain.states}
    fallback = {state.output: state for state in reversed(chain.states)}
    chances = []
    for string in strings:
        state = chain.initial_state
        for symbol in [*string, END]:
            state, chance = leads[state].get(symbol) or (fallback.get(symbol, state), 0)
            chances.append(chance)
    starts = np.cumsum([0, *(len(string) + 1 for string in strings[:-1])])
    smoothed = (np.log((1 - e) * np.array(chances) + e / (symbols + 1)) for e in (1e-4, 1e-3, 0.01))
    return np.add.reduceat(max(smoothed, key=np.sum), starts)


def excess(true: np.ndarray, found: np.ndarray, strings: list[list[int]]) -> tuple[float, float]:
    """How far the perplexity is above the true model's: for a symbol, and by PAutomaC's rule."""
    by_symbol = (true - found).sum() / sum(len(string) + 1 for string in strings)
    distinct = list({tuple(string): i for i, string in enumerate(strings)}.values())[:DISTINCT]
    true, found = true[distinct], found[distinct]
    by_string = softmax(true) @ (log_softmax(true) - log_softmax(found))
    return float(np.expm1(by_symbol)), float(np.expm1(by_string))


class Row(NamedTuple):
    problem: Problem
    steps: int
    seconds: tuple[float, float]  # langrdp's and AALpy's
    excesses: tuple[tuple[float, float], tuple[float, float]]

    def __str__(self) -> str:
        figures = [
            f"{seconds:.1f} s | {by_symbol:.2%} | {by_string:.2%}"
            for seconds, (by_symbol, by_string) in zip(self.seconds, self.excesses, strict=True)
        ]
        kind, states, symbols, *_ = self.problem
        return f"| {kind} | {states} | {symbols} | {self.steps:,} | {' | '.join(figures)} |"


def run(problem: Problem) -> Row:
    source = Source.of(problem)
    old, new = source.sample(LEARNED, 0), source.sample(SCORED, 1)
    log, marks = langrdp.read_sequences(old), [time.process_time()]
    rdp = langrdp.learn(log)
    marks.append(time.process_time())
    chain = alergia(old)
    marks.append(time.process_time())
    true = np.array(list(map(source.log_probability, new)))
    ours = np.asarray(langrdp.score(rdp, langrdp.read_sequences(new)).by_episode)
    theirs = alergias_log_probabilities(chain, new, problem.symbols)
    seconds = marks[1] - marks[0], marks[2] - marks[1]
    return Row(problem, log.n_steps, seconds, (excess(true, ours, new), excess(true, theirs, new)))


def random_dfa(n: int, seed: int) -> Source:
    """Over three symbols. Every state can reach every other."""
    rng = np.random.default_rng([n, seed])
    while True:
        source = Source.of_dfa(rng.integers(0, n, (n, 3)).tolist(), list(range(0, n, 2)))
        if connected_components(source.moves.sum(axis=1), connection="strong")[0] == 1:
            return source


def languages() -> dict[str, list[Source]]:
    named = {
        "even counts of both symbols (Tomita 5)": [[1, 2], [0, 3], [3, 0], [2, 1]],
        "equal counts modulo 3 (Tomita 6)": [[1, 2], [2, 0], [0, 1]],
        "a count modulo 5": [[state, (state + 1) % 5] for state in range(5)],
    }
    return {name: [Source.of_dfa(targets, [0])] for name, targets in named.items()} | {
        f"random, {n} states": [random_dfa(n, seed) for seed in range(RANDOM_DFAS)]
        for n in (4, 8, 12, 20)
    }


def language_row(name: str, sources: list[Source]) -> list[str]:
    cells = []
    for count in WORDS:
        gaps = []
        for source in sources:
            old, new = source.sample(count, 0), source.sample(SCORED, 1)
            rdp = langrdp.learn(langrdp.read_sequences(old))
            ours = langrdp.score(rdp, langrdp.read_sequences(new)).by_episode
            theirs = alergias_log_probabilities(alergia(old), new, source.moves.shape[1])
            true = np.array(list(map(source.log_probability, new)))
            gaps.append([(true - found).mean() for found in (ours, theirs)])
        for low, high in zip(np.min(gaps, axis=0), np.max(gaps, axis=0), strict=True):
            cells.append(f"{max(low, 0):.2f}" + f" to {high:.2f}" * (len(sources) > 1))
    print(line := [name, *cells], flush=True)
    return line


def page(rows: list[Row]) -> str:
    ours, theirs = np.sum([row.seconds for row in rows], axis=0)
    lines = "\n".join(map(str, rows))
    header = ["language", *(f"{who}, {n:,} words" for n in WORDS for who in ("`learn`", "AALpy"))]
    return f"""\
# Strings from random automata

`make strings` measures this. Machine: {machine()}.
The learner was tuned on four of these sources: the first, third, fifth and last.

Each row is one random source, drawn much as those of the PAutomaC competition were. `learn` and
AALpy's Alergia, at its default ε, get the same {LEARNED:,} strings. Times are of the processor.

The percentages say how far the perplexity of new strings is above the true model's. *A symbol* is
over all the symbols and endings of {SCORED:,} strings. *PAutomaC* is that competition's score:
both distributions are normalised over {DISTINCT:,} distinct strings. Alergia's chances get
whichever of three smoothings serves them best.

| source | states | symbols | steps | `learn` | a symbol | PAutomaC | AALpy | a symbol | PAutomaC |
|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|
{lines}

In sum `learn` took {ours:.0f} s and Alergia {theirs:.0f} s, a ratio of {ours / theirs:.1f}.

## Languages, from their words alone

Symbols come evenly, and a word stops with chance {STOP} wherever a DFA accepts, so only the endings
show the states. A figure is the loss on a new word, in nats above the true model's. Under 0.05 or
so, the DFA has been found. A random row gives the range over {RANDOM_DFAS} DFAs on three symbols.
The search was developed with the first three rows in view.

{table(header, [language_row(*each) for each in languages().items()])}
"""


def timed_rows() -> list[Row]:
    langrdp.learn(langrdp.read_sequences(Source.of(PROBLEMS[0]).sample(500, 0)))  # loads kernels
    return list(map(run, PROBLEMS))


def main() -> None:
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    publish("automata", page(timed_rows()))


if __name__ == "__main__":
    main()
