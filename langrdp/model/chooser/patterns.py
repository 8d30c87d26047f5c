"""A strategy's moves as DSL text."""

from collections import defaultdict

from langrdp.languages.memories import any_of, column_names, step_pattern
from langrdp.model.chooser.strategy import Strategy
from langrdp.patterns.memories import Stages
from langrdp.patterns.terms import Term


def as_stages(strategy: Strategy) -> Stages:
    """An arc for each leaf of a state's decision tree that leads elsewhere."""
    recoding, arcs = strategy.recoding, defaultdict[tuple[int, int], list[Term]](list)
    names, n_acted = column_names(recoding.logged), len(recoding.logged.schema.actions.columns)
    names = [*names[n_acted:], *names[:n_acted]]
    columns = recoding.alphabet.schema.actions.columns
    for state, row in enumerate(strategy.moves):
        for asked, cues in strategy.leaves(state):
            labels = {
                names[recoding.places[c]]: columns[c].labels[code] for c, code in asked.items()
            }
            # Only a first observation lacks an action and a reward, and only state 0 reads one.
            is_start = any(
                columns[c].labels[code] is None
                for c, code in asked.items()
                if c not in recoding.observed
            )
            made = cues[strategy.traffic[state, cues] > 0]
            target = int(row[made[0] if len(made) else cues[0]])
            if target != state and not is_start:
                arcs[state, target].append(step_pattern(labels, recoding.logged))
    return Stages(tuple((*edge, any_of(patterns)) for edge, patterns in sorted(arcs.items())))
