"""Every tuned number of the state-merging learners, with its reason.

docs/figures/ablation.md shows what the heuristics behind them earn.
"""

# The prior. Outcomes are drawn from a Dirichlet around a base rate, with one of these
# concentrations: from all but certain, through sparse and spread out, to the base rate itself.
CONCENTRATIONS = (0.02, 1.0, 6.0, 32.0, 256.0, 4096.0)
DISTINCT = 3  # the score uses only the first few, as the rest would make a needless state free
NOVELTY = 0.2  # earlier states' worth of weight that the whole log keeps in a state's base rate
# The prior of the transitions counts half. Many fit a log equally well, and a spare state costs a
# policy far less than a missing one does.
TEMPER = 0.5
NEW_STATE = 4.0  # nats against a new state, or against a merge, before any answer is heard

# The questions.
QUESTIONS = "Questions(2, 0)"  # in the prelude
MOST_ANSWERS = 2**14  # of one template, to bound the tables; the least asked are dropped
LEAST_ASKED = 3  # fewer answers than this cannot tell two states apart
# The prior probability that two different states answer a question differently. The further
# ahead it looks, the likelier it is that their histories have stopped mattering.
DIFFER_BY_DEPTH = (0.5, 0.2, 0.05)
DIFFER_EVENTUALLY = 0.1
DIFFER_IN_LANGUAGE = 0.02  # a family has many languages, and few of them matter
# An answer that takes any number of steps also depends a little on the time left and on the logging
# policy. So that a large log does not make states out of that, a state's answers to such a question
# count only until this many of them would be unusual ones.
LOOSE_TRUST = 40

# The proposals.
PATIENCE = 3  # rounds without a gain, since a split may pay only a step or two later
PARTNERS = 4  # the most states that one is tried to be merged into, or merges would be quadratic
# The least that an edit must gain in rough likelihood, to be scored. A redirection may pay by its
# prior alone, and a new state has to pay for its own.
LEAST_REDIRECTED, LEAST_SPLIT = -NEW_STATE, 1.0
SCORED_BITS = 24  # that look best by their rough likelihood
FINALISTS = 3  # bits of memory that are polished, as polishing costs as much as trying them all
UNSETTLED = 1.5  # re-clustering finds a few spurious states even in a right automaton

# Annealing.
NEIGHBOURS = 2_000  # states² × moves: the redirections of the largest table that it can search
ANNEALED_STATES = 6, 16  # the edits find fewer, and more are seldom found
TRIALS = 15_000  # for each table: a tenth of a second
ANNEALED_HISTORIES = 2_000  # deeper ones are thin, and wrong until all that leads there is right
COOLING = 0.05, 0.015  # the first and last temperature, over the root of the steps, as noise is

# The work, in events run through an automaton.
HASTY = 40  # for each step of a large log, so that its search costs about what reading it does
MERGING = 2e9  # merges have their own budget, since an automaton is no use until they are done
FIRST_MERGING = MERGING / 8  # in a large log's fold: the rest waits until the automaton has won
BATCH = 128  # edits that are tried in one round trip to the shards
PILOT_STEPS = 30_000  # or a fiftieth of the log: what a small world needs to show its states
PILOT_REWARDS = 100  # a pilot with fewer of some reward cannot show what leads to it
MANY_STATES = 40  # once a large log has given so many, fresh starts cost much and find no better

# The sizes past which one trial would use up the budget.
MAX_STATES = 2_000
MAX_CELLS = 2**24  # states × events
