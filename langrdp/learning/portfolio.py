"""Which searches run on a log, and for how long. Nothing else decides that."""

from dataclasses import replace
from math import prod

from langrdp.episodes.log import Log
from langrdp.learning.automata.cycles import Cycles
from langrdp.learning.automata.deterministic import (
    Deterministic,
    Merging,
    certain_repeats,
    contradictions,
    has_telling_endings,
)
from langrdp.learning.automata.layers import Layers
from langrdp.learning.automata.resuming import Kept, automaton_of
from langrdp.learning.chooser.beliefs import HiddenChoices
from langrdp.learning.chooser.strategies import Reflex, Strategies, cues_of
from langrdp.learning.factored.learner import Factored, Unbounded
from langrdp.learning.factored.projection import OnTellingColumns, TellingColumns
from langrdp.learning.factored.sample import STEPS_PER_LABEL
from langrdp.learning.hidden.learner import Hidden
from langrdp.learning.options import MAX_STATES, Options
from langrdp.learning.part import Entry, Learner, Part, note_skipped
from langrdp.learning.selection.baselines import LAST_OBSERVATION, MEMORYLESS
from langrdp.learning.selection.contest import FIRST_LEARNER
from langrdp.learning.selection.sufficiency import is_crisp, suffices
from langrdp.learning.small.learner import Small
from langrdp.learning.sums.learner import MOST_LABELS, ChoiceSums, OutcomeSums
from langrdp.model.memory import MAX_LISTED
from langrdp.model.rdp import RDP
from langrdp.model.rows import RowFormat

# The work of one search at an effort of 1: a second or two.
AUTOMATON_WORK = 1e9  # events run through an automaton
STAGE_WORK = 1.5e9  # words and steps read, for the goal; and as much for all other columns


MANY_OBSERVATIONS = 40  # past these, trees over columns may do better than whole observations
MOST_MOVES = 5_000  # pairs of an action and an observation, to merge states over
LAYER_STEPS = 10  # the fewest that a layer must have on average
MOST_HIDDEN_OBSERVATIONS, MOST_HIDDEN_STEPS = 64, 512  # kinds of each, to fit an HMM to
FEW_BELIEFS = 32  # so coarse a grid would lose to a small automaton

# Steps after a history that recurs. Chance in 3% of them would have shown, or in 0.3% of many.
REPEATS, MANY_REPEATS = 100, 1_000

Objection = tuple[bool, str]  # whether it holds, and the reason that is then logged


class Searches:
    """Runs searches on a part, and keeps what they find."""

    def __init__(self, part: Part) -> None:
        self.part, self.entries = part, list[Entry]()

    def run(self, learner: Learner, *objections: Objection) -> Entry | None:
        """Search, unless one of the objections holds."""
        if _is_skipped(learner, *objections):
            return None
        if entry := Entry.of(learner, self.part):
            self.entries.append(entry)
        return entry

    def run_trees(self, trees: Factored, *objections: Objection) -> None:
        self.run(trees, *objections)
        if not any(holds for holds, _ in objections):
            fits = trees.searched(self.part).n_states <= trees.options.max_states
            self.run(Unbounded(trees), (fits, "max_states cut nothing from the small memories"))


def _is_skipped(learner: Learner, *objections: Objection) -> bool:
    if reason := next((reason for holds, reason in objections if holds), None):
        note_skipped(learner, reason)
    return bool(reason)


def quick_learner(whole: Part, options: Options) -> Learner | None:
    """The search that goes before all others, where a log shows no chance. It may be enough."""
    learner, alphabet = Merging(options), whole.log.alphabet
    is_large = len(alphabet.observations) > MANY_OBSERVATIONS and len(alphabet.rewards) > 1
    is_asked = options.given or options.start or options.extra or options.deterministic is False
    is_skipped = (
        _is_skipped(
            learner,
            (bool(is_asked), "the options ask for another search"),
            (is_large or len(whole.form.observations) > 1, "small memories may say it better"),
            (alphabet.first_move > MOST_MOVES, "the log has too many kinds of move"),
        )
        or _is_skipped(learner, (certain_repeats(whole) < MANY_REPEATS, "the log may be random"))
        or _is_skipped(learner, (has_telling_endings(whole), "the endings may need states too"))
    )
    return None if is_skipped else learner


def portfolio(part: Part, options: Options) -> list[Entry]:
    """What each search found in a part: first the two baselines, then the simplest kind first.

    Each search that is left out is logged to `langrdp.portfolio`, with the reason.
    """
    searches = Searches(part)
    (_for_actions if options.of == "actions" else _for_outcomes)(searches, options)
    return searches.entries


def _for_actions(searches: Searches, options: Options) -> None:
    log, cues, given = searches.part.log, cues_of(searches.part), _given(options)
    searches.run(Reflex(cues, [], MEMORYLESS.name))
    searches.run(Reflex(cues, cues.observed, LAST_OBSERVATION.name))
    searches.run(Strategies(cues, options, AUTOMATON_WORK * options.effort))
    stage_work = STAGE_WORK * options.share_of_work(log.n_steps)
    searches.run_trees(Factored(options, stage_work / 4, 0), given)
    many = _too_many_steps(log, len(cues.events) * len(log.alphabet.actions))
    searches.run(HiddenChoices(cues, _for_beliefs(options, len(cues.events))), given, many)
    few = 1 < len(log.alphabet.actions) <= MOST_LABELS
    searches.run(ChoiceSums(options), given, (not few, "the log has too many actions, or one"))


def _for_outcomes(searches: Searches, options: Options) -> None:
    part, run, entries, given = searches.part, searches.run, searches.entries, _given(options)
    log, alphabet, work = part.log, part.log.alphabet, AUTOMATON_WORK * options.effort
    stage_work = STAGE_WORK * options.share_of_work(log.n_steps)
    run(MEMORYLESS)
    run(LAST_OBSERVATION)
    # One column with few labels is as well learned whole, and so is an image of a few scenes.
    is_image = is_an_image(log)
    is_plain = len(part.form.observations) == 1 and len(alphabet.observations) <= MANY_OBSERVATIONS
    is_narrow = (is_plain or is_image) and not options.given
    # Where states are merged too, that finds most automata, so stages get less work.
    budgets = (stage_work / 4, 0.0) if is_narrow else (stage_work, stage_work)
    trees = Factored(options, *budgets, for_observations=not is_image, beside_tables=is_narrow)

    earlier = automaton_of(options.start)
    had_beliefs = options.start and options.start.memory.hidden_states
    is_cyclic = earlier and earlier.layers is None and not had_beliefs
    cycles = Cycles(options, work, earlier if is_cyclic else None)
    merging: Learner = cycles
    objections, noisy = [given], False
    if not is_narrow and not options.given:
        search = trees.searched(part)
        telling = TellingColumns.of(search)
        is_seen = search.seen_in_full and len(telling.kinds) > MANY_OBSERVATIONS
        is_solved = search.foretells_rewards and search.bearing.remembers and not search.is_steered
        objections += [
            (
                is_seen,
                "a large world is seen in full, and it would learn movement afresh each stage",
            ),
            (is_solved, "small memories foretell every reward, which no action can change later"),
        ]
        if noisy := telling.leave_out_noise:
            merging = OnTellingColumns(cycles, trees)
    many_moves = alphabet.first_move > MOST_MOVES, "the log has too many kinds of move"
    first = run(merging, *objections, (many_moves[0] and not noisy, many_moves[1]))
    fits = first is not None and first.model.n_states <= options.max_states
    is_free = fits or options.max_states >= MAX_STATES, "max_states is no hindrance"
    many_steps = (
        alphabet.n_events > 4 * MOST_MOVES,
        "a few states could say little of so many steps",
    )
    small = Small(options, work, cycles if first and not noisy else None)
    if run(small, given, is_free, many_steps):
        entries[FIRST_LEARNER:] = reversed(entries[FIRST_LEARNER:])  # the one that fits goes first

    enough = first is not None and suffices(first.model, part, options)
    settled = enough, "the automaton leaves the other kinds nothing to gain"
    thin = log.n_steps < LAYER_STEPS * log.horizon, "the log has too few steps of each time"
    run(Layers(options), settled, *objections, (noisy, "some columns are noise"), many_moves, thin)
    searches.run_trees(trees, settled)
    crisp = first is not None and is_crisp(first.model), "the automaton is certain of most steps"
    run(OutcomeSums(trees), settled, given, crisp, (is_image, "the columns are an image"))
    many = (
        len(alphabet.observations) > MOST_HIDDEN_OBSERVATIONS,
        "the log has too many observations",
    )
    varied = _too_many_steps(log, len(alphabet.steps))
    run(Hidden(_for_beliefs(options, 1)), settled, given, crisp, many, varied)
    if earlier and not is_cyclic:
        run(Kept(earlier), settled, given)


def deterministic_entry(model: RDP, whole: Part, options: Options) -> Entry | None:
    """The portfolio's last search, for when the log shows no chance where its winner sees some."""
    is_merged = not options.given and whole.log.alphabet.first_move <= MOST_MOVES
    is_random = not (is_merged and certain_repeats(whole) >= REPEATS)
    return Searches(whole).run(
        Deterministic(Cycles(options, AUTOMATON_WORK * options.effort)),
        (options.deterministic is False, "the system is said to be random"),
        (not is_merged, "states are not merged on this log"),
        (is_random, "the log does not show that it is deterministic"),
        (not (is_random or contradictions(model)), "the chosen model contradicts no logged step"),
    )


def _given(options: Options) -> Objection:
    return bool(options.given), "a memory was given, which it cannot use"


def _too_many_steps(log: Log, kinds: int) -> Objection:
    most = min(MOST_HIDDEN_STEPS, log.n_steps / STEPS_PER_LABEL)
    return kinds > most, "the log has too many kinds of step for its size"


def _for_beliefs(options: Options, states_each: int) -> Options:
    """Where the limit leaves few beliefs, they go unbounded, and show what the limit costs."""
    most = options.max_states / states_each
    return replace(options, max_states=most if most > FEW_BELIEFS else MAX_STATES)


def is_an_image(log: Log) -> bool:
    """Whether its columns could make countless observations, and only spell a few that recur."""
    form = RowFormat(log.alphabet)
    recur = STEPS_PER_LABEL * len(log.alphabet.observations) <= log.n_steps
    return recur and prod(map(form.size, form.observations)) > MAX_LISTED
