"""Random DFAs from labelled words, beside AALpy's RPNI. It writes docs/figures/automata.md."""

import random
from collections.abc import Iterator

from aalpy.learning_algs import run_RPNI

import langrdp
from benchmarks.measure import publish

STATES, WORDS_PER_STATE, SEEDS = (20, 32, 64), (30, 60, 120), range(10)
NEW_WORDS, RIGHT = 1_000, 0.99


def labelled(n_states: int, n_words: int, seed: int) -> list[tuple[tuple[str, ...], bool]]:
    rng, words = random.Random(seed), {}
    arrows = [{symbol: rng.randrange(n_states) for symbol in "ab"} for _ in range(n_states)]
    accepts = [rng.random() < 0.5 for _ in range(n_states)]
    while len(words) < n_words:
        word, state = tuple(rng.choices("ab", k=rng.randint(1, 18))), 0
        for symbol in word:
            state = arrows[state][symbol]
        words[word] = accepts[state]
    return sorted(words.items(), key=lambda _: rng.random())


def comes_back(n_states: int, n_words: int, seed: int) -> tuple[bool, bool]:
    words = labelled(n_states, n_words + NEW_WORDS, seed)
    given, new = words[:n_words], words[n_words:]
    ours = langrdp.learn_dfa(*([w for w, y in given if y == kind] for kind in (True, False)))
    theirs = run_RPNI(given, "dfa", input_completeness="sink_state", print_info=False)
    guesses = (
        ours.accepts_input,
        lambda w: bool(theirs.execute_sequence(theirs.initial_state, w)[-1]),
    )
    one, other = (sum(guess(w) == y for w, y in new) >= RIGHT * NEW_WORDS for guess in guesses)
    return one, other


def rows() -> Iterator[str]:
    for n in STATES:
        for size in (n * each for each in WORDS_PER_STATE):
            ours, theirs = map(
                sum, zip(*(comes_back(n, size, seed) for seed in SEEDS), strict=True)
            )
            yield f"| {n} | {size:,} | {ours} | {theirs} |"


if __name__ == "__main__":
    table = "\n".join(rows())
    publish(
        "automata",
        f"""\
# DFAs from labelled words

`make words` measures this. Each row has {len(SEEDS)} random DFAs over two
symbols, and distinct random words of up to 18. A DFA comes back if the learned one labels
{RIGHT:.0%} of {NEW_WORDS:,} new words rightly. Both learners get the same words.

| states | words | come back by `learn_dfa` | by AALpy's RPNI |
|--:|--:|--:|--:|
{table}
""",
    )
