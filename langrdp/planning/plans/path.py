"""The path of plans, from the logging policy's likeliest actions towards the greedy plan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.model.plan_record import ENDED, LoggedMoves
from langrdp.planning.audit.regression import RIDGE
from langrdp.planning.plans.pessimism import pessimism
from langrdp.planning.plans.regularised import ActionValues, LoggingPolicy, Regularised
from langrdp.planning.plans.table import PlanTable
from langrdp.planning.returns import return_objective
from langrdp.solving.backup import Uncertainty, choice_values

MOST_WORK = 3e7  # transitions and logged moves, times the layers
ENDLESS_SWEEPS = 200  # of the layer that leads into itself
STRIDE = 1.25  # between one λ and the next, and between two plans' departures from μ
MOST_WEIGHTS = 30
FEW_VISITS = 10  # of a context: with so many, the logging policy's chances there count for half


@dataclass(frozen=True, eq=False)
class Path:
    """Value iteration on pairs of a state and a context, as far as the log reached them.

    A pair's Q is the model's for its state, plus D: the mean by which the log's steps in its
    context beat that. So the model is used where contexts make no difference, and is adjusted where
    they do, as confounding by history needs.
    """

    greedy: PlanTable
    logging: LoggingPolicy
    moves: LoggedMoves

    @property
    def is_affordable(self) -> bool:
        size = len(self.greedy.mdp.source) + len(self.moves.times)
        return len(self.moves.times) > 0 and size * len(self._layers) <= MOST_WORK

    def __iter__(self) -> Iterator[Regularised]:
        """Each plan departs from μ's likeliest actions clearly more often than the last."""
        (free, most), departures = self._free, 0.0
        weight = self._largest_advantage(free)
        for _ in range(MOST_WEIGHTS if weight else 0):
            values, share = self._solved(weight := weight / STRIDE)
            if share > STRIDE * departures:
                departures = share
                yield self._plan(weight, values, share)
            if STRIDE * departures >= most:
                return

    def plan(self, weight: float) -> Regularised:
        return self._plan(weight, *self._solved(weight))

    def _plan(self, weight: float, values: ActionValues, departures: float) -> Regularised:
        boldness = min(departures / (self._free[1] or 1), 1)
        return Regularised(self.greedy, self.logging, weight, values, boldness)

    @cached_property
    def _free(self) -> tuple[ActionValues, float]:
        return self._solved(0.0)

    def _solved(self, weight: float) -> tuple[ActionValues, float]:
        """And the share of the log's steps at which the plan's action is not μ's likeliest."""
        mdp, graph, moves = self.greedy.mdp, self.greedy.graph, self.moves
        objective, nominal = return_objective(mdp, graph, mdp.reward), Uncertainty.none(mdp)
        cautious, (state, context, visits, following) = pessimism(mdp, mdp.reward), self._pairs
        options, charges = self._options, weight * self._log_odds[context]
        choice = mdp.choices_of(moves.state, moves.action)
        goes_on = graph.discount * (moves.next_context != ENDED)
        found = ActionValues(
            np.zeros((len(graph.base) - 1, mdp.n_choices)),
            np.zeros((len(graph.base) - 1, *self._log_odds.shape)),
        )
        cells, by_state, by_pair = (np.zeros(n) for n in (graph.n_cells, mdp.n_states, len(state)))
        departures, pairs = 0.0, np.arange(len(state))
        for layer in self._layers:
            states = np.arange(graph.first[layer], graph.last[layer])
            is_now = (moves.state >= graph.first[layer]) & (moves.state < graph.last[layer])
            counts, later = moves.times * is_now * (choice >= 0), by_state[moves.next_state]
            expected = choice_values(graph, objective, nominal, cells, layer)[choice]
            found.of_choices[layer] = choice_values(graph, objective, cautious, cells, layer)
            # What follows is known far better than the residuals, so only those are shrunk.
            found.of_contexts[layer] = self._means(
                moves.reward + goes_on * later - expected, counts, RIDGE
            ) + self._means(goes_on * (by_pair[following] - later), counts, 1e-9)

            values = found.of_choices[layer][options] + found.of_contexts[layer][context] + charges
            best = np.where(options < 0, -np.inf, values).argmax(axis=1)
            least = objective.least[min(layer, len(objective.least) - 1)]
            by_pair = np.where(options[pairs, best] < 0, least, values[pairs, best])
            by_state = self._by_state(by_pair, found.of_choices[layer], least)
            cells[graph.base[layer] + states] = by_state[states]
            now = visits * (state >= graph.first[layer]) * (state < graph.last[layer])
            departures += now @ (best != self._likeliest) / max(now.sum(), 1)
        return found, departures / len(self._layers)

    def _means(self, values: Floats, counts: Ints, prior: float) -> Floats:
        """By context and action."""
        shape = self._log_odds.shape
        keys, size = self.moves.context * shape[1] + self.moves.action, shape[0] * shape[1]
        sums = np.bincount(keys, counts * values, size) / (np.bincount(keys, counts, size) + prior)
        return np.asarray(sums).reshape(shape)

    def _by_state(self, by_pair: Floats, by_choice: Floats, least: float) -> Floats:
        """The mean over its logged pairs or, for a state that has none, its best choice's."""
        mdp, (state, _, visits, _) = self.greedy.mdp, self._pairs
        best = np.full(mdp.n_states, -np.inf)
        np.maximum.at(best, mdp.choice_state, by_choice)
        total = np.bincount(state, visits, mdp.n_states)
        means = np.bincount(state, visits * by_pair, mdp.n_states) / np.maximum(total, 1)
        return np.where(total > 0, means, np.where(best > -np.inf, best, least))

    def _largest_advantage(self, values: ActionValues) -> float:
        """About the λ below which a plan first departs from μ."""
        (_, context, visits, _), options, gains = self._pairs, self._options, []
        for by_choice, by_context in zip(*values, strict=True):
            worth = by_choice[options] + by_context[context]
            usual = worth[np.arange(len(worth)), self._likeliest]
            price = np.maximum(-self._log_odds[context], 1)
            gains.append((np.where(options < 0, 0, worth - usual[:, None]) / price).max(axis=1))
        ordered = np.repeat(np.max(gains, axis=0), visits.astype(int))
        return float(STRIDE**2 * np.quantile(ordered, 0.99))

    @cached_property
    def _layers(self) -> list[int]:
        graph = self.greedy.graph
        return [graph.n_steps] * (ENDLESS_SWEEPS * graph.is_endless) + [
            *range(graph.n_steps, 0, -1)
        ]

    @cached_property
    def _log_odds(self) -> Floats:
        """By context and action, against the likeliest. In a rare context, none is likely."""
        chances, visits = self.logging.chances, self.logging.action.samples[:, None] + 1
        odds = chances / chances.max(axis=1, keepdims=True)
        return np.asarray(np.log(odds * visits / (visits + FEW_VISITS)))

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Floats, Ints]:
        """Each one's state, context and logged steps; and the pair that each move leads to."""
        moves, n = self.moves, len(self._log_odds)
        ends = moves.next_state * n + np.maximum(moves.next_context, 0)
        keys, index = np.unique([moves.state * n + moves.context, ends], return_inverse=True)
        leaving, following = index.reshape(2, -1)
        state, context = np.divmod(keys, n)
        return state, context, np.asarray(np.bincount(leaving, moves.times, len(keys))), following

    @cached_property
    def _options(self) -> Ints:
        """By pair and action: the choice, or -1."""
        actions = np.arange(self._log_odds.shape[1])
        return self.greedy.mdp.choices_of(self._pairs[0][:, None], actions)

    @cached_property
    def _likeliest(self) -> Ints:
        odds = np.where(self._options < 0, -np.inf, self._log_odds[self._pairs[1]])
        return np.asarray(odds.argmax(axis=1))
