"""`learn_mixture`: sort a log's members into kinds, and learn a model of each."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from math import sqrt
from typing import NamedTuple, TypeAlias

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError, unwarned, warn, whole_number
from langrdp.core.progress import Progress
from langrdp.core.wording import counted
from langrdp.episodes.episodes import Episodes
from langrdp.episodes.log import Log, checked_log
from langrdp.languages.families import FamilyLike
from langrdp.learning.cuts import with_bins
from langrdp.learning.learn import learn
from langrdp.learning.mixture.chains import Chains, Tallies, ever_more_kinds
from langrdp.learning.options import LEAST_EFFORT, MAX_STATES, Options, check_has_choices
from langrdp.learning.selection.holdout import FOLDS, SAMPLE_STEPS
from langrdp.learning.selection.losses import CLEARLY, NEGLIGIBLE, Gain
from langrdp.model.mixture import Mixture, in_memory, member_keys
from langrdp.model.rdp import RDP

MOST_KINDS = 32
PATIENCE = 2  # more kinds in a row that gain nothing
SEARCHED_MEMBERS = 5_000
LEAST_SEARCHED = 200  # members, however long they are
KIND_WORK = 5e6  # kinds × tallies, summed over the numbers of kinds that one order of chain tries
FULL_KINDS = 4  # more than these share that many searches' effort
MOVED = 0.02  # of the members: where the models would sort more anew, they are learned again


Learn: TypeAlias = Callable[[Episodes], RDP]


class _Trial(NamedTuple):
    k: int
    tallies: Tallies
    likelihoods: Floats  # of each member, while it was held out
    is_last: bool  # whether the work allowed no more kinds


def learn_mixture(
    episodes: Log,
    k: int | None = None,
    *,
    max_states: int | None = MAX_STATES,
    of: str = "outcomes",
    effort: float = 1.0,
    family: "FamilyLike | None" = None,
    progress: Progress | None = None,
) -> Mixture:
    """A model for each of `k` kinds of episode, or of group if the log has groups.

    Args:
        episodes: A log in memory.
        k: How many kinds. By default, the fewest that predict held-out members as well as any more.
        max_states: As for `learn`, for each kind. So are `of`, `effort`, `family` and `progress`.

    Returns:
        The kinds' `models` and `weights`, with the `reason` for their number.
    """
    log = in_memory(with_bins(checked_log(episodes)), "learn_mixture")
    member = np.unique(member_keys(log), return_inverse=True)[1]
    noun = "episode" if log.groups is None else "group"
    n = int(member.max()) + 1
    if k is not None and whole_number("k", k) > min(n, MOST_KINDS):
        raise ArgumentError(
            f"k={k} is too many kinds: the log has {counted(n, noun)}, and the limit is "
            f"{MOST_KINDS}. Give a smaller k (--kinds), or none."
        )
    options = Options.checked(log.alphabet, max_states, None, effort, family, progress, of)
    learner = partial(
        learn, max_states=max_states, of=of, effort=effort, family=family, progress=progress
    )
    if k == 1 or (k is None and n < FOLDS):
        reason = "One kind was asked for." if k else f"There are too few {noun}s to tell kinds."
        return Mixture((learner(log),), (1.0,), reason)

    if of == "actions":
        check_has_choices(log, options)
    trial, gain = _best_trial(log, member, k, options)
    each = partial(learner, effort=max(effort * min(FULL_KINDS / trial.k, 1), LEAST_EFFORT))
    reason = f"{counted(trial.k, 'kind').capitalize()} of {noun} were asked for."
    if k is None:
        reason = (
            f"{counted(trial.k, 'kind').capitalize()} predict held-out {noun}s "
            + (
                "better than fewer do, and no more were tried at this effort. "
                if trial.is_last
                else "as well as any more do. "
            )
            + f"With short memories they save {gain.mean:.3g} ± {gain.standard_error:.2g} nats "
            "a step over one kind."
        )
        if trial.k == 1 or _one_model_will_do(log, member, trial, each, learner):
            return Mixture(
                (learner(log),), (1.0,), f"One model predicts held-out {noun}s as well as kinds do."
            )
    mixture = _mixture(log, member, trial, each)
    if k is not None and len(mixture.models) < k:
        warn(f"Of the {k} kinds asked for, only {len(mixture.models)} have any {noun}s.")
    return replace(mixture, reason=reason)


def _best_trial(
    log: Episodes, member: Ints, k: int | None, options: Options
) -> tuple[_Trial, Gain]:
    """The order and size of the chains that cross-validate best, and their gain over one kind."""
    trials: list[_Trial] = []
    for tallies in Tallies.of_each_order(log, member, options.of):
        searched = tallies.among(_searched(tallies))
        n_tallies = searched.counts.nnz + len(searched.step)
        affordable = sqrt(2 * KIND_WORK * options.effort / n_tallies)
        most = k or min(max(int(affordable), 2), MOST_KINDS)
        folds = np.arange(len(searched.steps)) % FOLDS
        held_out = [searched.among(np.flatnonzero(folds == f)) for f in np.unique(folds)]
        training = [searched.among(np.flatnonzero(folds != f)) for f in np.unique(folds)]
        steps = np.concatenate([fold.steps for fold in held_out])
        best, idle = -np.inf, 0
        for size, fits in enumerate(zip(*map(ever_more_kinds, training), strict=True), 1):
            options.progress("looking for kinds", size, most)
            likelihoods = np.concatenate(list(map(Chains.likelihoods, fits, held_out)))
            trials.append(_Trial(size, tallies, likelihoods, size == most))
            idle = 0 if likelihoods.sum() > best + NEGLIGIBLE * steps.sum() else idle + 1
            best = max(best, likelihoods.sum())
            if size == most or (k is None and idle == PATIENCE):
                break
    trials.sort(key=lambda trial: (trial.k, -trial.likelihoods.sum()))
    allowed = [trial for trial in trials if k in (None, trial.k)]
    top = max(allowed, key=lambda trial: trial.likelihoods.sum())
    chosen = next(
        trial
        for trial in allowed
        if not Gain.of(top.likelihoods - trial.likelihoods, steps).exceeds(CLEARLY)
    )
    return chosen, Gain.of(chosen.likelihoods - trials[0].likelihoods, steps)


def _searched(tallies: Tallies) -> Ints:
    """The first members, which are in the order of their hashes."""
    enough = int(np.searchsorted(np.cumsum(tallies.steps), SAMPLE_STEPS))
    return np.arange(min(max(enough, LEAST_SEARCHED), SEARCHED_MEMBERS, len(tallies.steps)))


def _one_model_will_do(
    log: Episodes, member: Ints, trial: _Trial, of_each: Learn, of_all: Learn
) -> bool:
    """A Markov chain can mistake a remembered cue for a kind of subject."""
    searched = _searched(trial.tallies)
    training, held_out = searched[searched % FOLDS > 0], searched[searched % FOLDS == 0]
    learned, scored = (np.flatnonzero(np.isin(member, part)) for part in (training, held_out))
    part = log.take(learned)
    fewer = trial._replace(tallies=trial.tallies.among(training))
    with unwarned():  # these models are only compared
        kinds = _mixture(part, np.searchsorted(training, member[learned]), fewer, of_each)
        single, likelihoods = Mixture((of_all(part),), (1.0,)), []
    for mixture in (kinds, single):
        members = mixture.members(log.take(scored))
        likelihoods.append(mixture.mixed(members.outcomes + members.endings))
    # A hidden state that never changes is a kind by another name, so there a tie goes to kinds.
    if single.models[0].memory.hidden_states:
        return Gain.of(likelihoods[1] - likelihoods[0], members.steps).exceeds(1)
    return Gain.of(likelihoods[0] - likelihoods[1], members.steps).mean < NEGLIGIBLE


def _mixture(log: Episodes, member: Ints, trial: _Trial, learner: Learn) -> Mixture:
    """Stochastic EM: the chains sort the members, and then the kinds' own models do."""
    tallies = trial.tallies
    chains = next(islice(ever_more_kinds(tallies.among(_searched(tallies))), trial.k - 1, None))
    membership = chains.membership(tallies)
    # Giving each member to its likeliest kind would make the kinds look too far apart.
    draws = np.random.default_rng(0).random((len(membership), 1))

    def drawn(membership: Floats) -> Ints:
        return np.asarray((membership.cumsum(axis=1)[:, :-1] < draws).sum(axis=1))

    def learned(kind: Ints) -> Mixture:
        sizes = np.bincount(kind) * (np.bincount(kind, tallies.steps) > 0)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        models = (learner(log.take(np.flatnonzero(kind[member] == each))) for each in order)
        return Mixture(tuple(models), tuple((sizes[order] / sizes.sum()).tolist()))

    kind = drawn(membership)
    mixture = learned(kind)
    posterior = mixture.posterior(mixture.members(log))
    order = np.argsort(-np.bincount(kind), kind="stable")[: len(mixture.models)]
    moved = np.abs(posterior - membership[:, order]).sum(axis=1).mean() / 2
    return learned(drawn(posterior)) if moved > MOVED else mixture
