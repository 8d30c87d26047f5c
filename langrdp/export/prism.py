"""A model in the PRISM language, which the model checkers PRISM and Storm read."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from functools import cached_property

import numpy as np

from langrdp.core.arrays import Floats, Ints
from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike
from langrdp.core.labels import Label, text
from langrdp.model.policies.adapters import AnyPolicy, controller_of
from langrdp.model.rdp import RDP
from langrdp.solving.mdp import INITIAL
from langrdp.verification.monitoring import Monitored, monitor
from langrdp.verification.problem import Property, checked_horizon, checked_language

MAX_INT = 2**31 - 1  # PRISM's


def to_prism(
    rdp: RDP,
    *,
    policy: AnyPolicy = None,
    horizon: int | None = None,
    property: "Property | None" = None,
    definitions: PathLike = "",
    nonnegative: bool = False,
) -> str:
    """The model up to `horizon` as an MDP or, with a policy, a DTMC.

    The label "done" marks the end of an episode. With a property, "holds" marks the ends that
    satisfy it, so that `P=? [F "holds"]` is its probability.

    PRISM itself refuses negative rewards. With `nonnegative`, every episode's return is raised by
    the same constant, which the file names `offset`, so that no reward is below zero.
    """
    horizon = checked_horizon(rdp, policy, horizon)
    if horizon == np.inf:
        raise ArgumentError("The export counts its steps. Give it a horizon= (--horizon).")
    policy = None if policy is None else controller_of(policy)
    language = checked_language(rdp, "..." if property is None else property, definitions)
    dfa = language.coded(rdp.mdp.alphabet)
    unsettled = np.zeros_like(dfa.safe)  # rewards still count once the property is settled
    monitored = monitor(
        rdp, rdp.mdp, replace(dfa, doomed=unsettled, safe=unsettled), horizon, policy
    )
    writer = _Writer(monitored, horizon, property is not None, nonnegative)
    return "\n".join([*writer.module(), "", *writer.rewards(), "", *writer.labels(), ""])


class _Writer:
    def __init__(
        self, monitored: Monitored, horizon: int, has_property: bool, nonnegative: bool
    ) -> None:
        self._nonnegative = nonnegative
        self._monitored, self._horizon, self._has_property = monitored, horizon, has_property
        self._mdp, self._product = monitored.mdp, monitored.product
        alphabet = self._mdp.alphabet
        self._has_controller = bool(self._product.controller_state.any())
        self._has_draws = bool(self._product.graph.arms.any())
        spelled = [text(r).replace("-", "minus_").replace(".", "_point_") for r in alphabet.rewards]
        self._labels: dict[str, Sequence[Label]] = {
            "action": alphabet.actions,
            "observation": alphabet.observations,
            "reward": alphabet.rewards,
        }
        self._names = {
            kind: _identifiers(kind, spelled if kind == "reward" else labels)
            for kind, labels in self._labels.items()
        }

    def module(self) -> Iterator[str]:
        yield "// Written by langrdp. The first transition draws the first observation."
        yield "dtmc" if self._monitored.has_policy else "mdp"
        yield ""
        yield f"const int horizon = {self._horizon};"
        if self._nonnegative:
            yield f"const double shift = {self._shift:f}; // added to each step's reward"
            yield "const double offset = shift * horizon; // and so to each episode's return"
        elif self._shift:
            yield "// Some rewards are negative. For PRISM itself, export with --nonnegative."
        yield "formula over = ended | t=horizon;"
        yield ""
        yield "module rdp"
        yield f"  state : [0..{self._mdp.n_states - 1}] init {INITIAL};"
        yield "  t : [0..horizon] init 0;"
        yield "  ended : bool init false;"
        for kind, labels in self._labels.items():
            yield f"  {kind} : [-1..{len(labels) - 1}] init -1; // the latest"
        if self._has_property:
            yield f"  memory : [0..{len(self._monitored.dfa.accepting)}] init 0; // the property's"
            yield "  accepting : bool init false;"
        if self._has_controller:
            last = self._product.controller_state.max()
            yield f"  controller : [0..{last}] init 0; // the policy's memory"
        if self._has_draws:
            yield f"  draw : [0..{self._product.graph.arms.max()}] init 0; // the action drawn"
        yield ""
        for cell in self._distinct_cells():
            yield from self._commands(cell)
        if self._shifts:
            yield "  [] ended & t<horizon -> (t'=horizon); // is paid the shifts that it missed"
        yield f"  [] {self._done} -> true;"
        yield "endmodule"

    def rewards(self) -> Iterator[str]:
        yield f'rewards "{"shifted_return" if self._nonnegative else "return"}"'
        yield "  over : 0;"  # so that the structure is never empty
        if self._shifts:
            yield "  [] ended : shift * (horizon - t);"
        for choice, mean in self._means.items():
            if reward := Context(MAX_PREC).add(mean, self._shift) if self._shifts else mean:
                state = self._mdp.choice_state[choice]
                yield f"  [{self._action(choice)}] state={state} : {reward:f};"
        yield "endrewards"

    @cached_property
    def _means(self) -> dict[int, Decimal]:
        """The expected reward of each action that can be taken, by its choice."""
        mdp = self._mdp
        means = np.zeros(mdp.n_choices, object)
        for i, share in self._shares.items():
            means[mdp.choice[i]] += share * Fraction(mdp.reward[i])
        choices = filter(None, np.flatnonzero(self._product.occasions > 0).tolist())
        return {c: Decimal(np.format_float_positional(float(means[c]), trim="0")) for c in choices}

    @cached_property
    def _shares(self) -> dict[int, Fraction]:
        """The probability of each transition that can be taken. A choice's sum to exactly 1."""
        mdp, shares = self._mdp, dict[int, Fraction]()
        for choice in np.flatnonzero(self._product.occasions > 0).tolist():
            outcomes = mdp.outcomes(choice)
            shares |= zip(outcomes, _fractions(mdp.probability[outcomes]), strict=True)
        return shares

    @cached_property
    def _shift(self) -> Decimal:
        return min([Decimal("0.0"), *self._means.values()]).copy_abs()

    @property
    def _shifts(self) -> bool:
        return self._nonnegative and self._shift > 0

    @property
    def _done(self) -> str:
        return "t=horizon" if self._shifts else "over"

    def labels(self) -> Iterator[str]:
        yield f'label "done" = {self._done};'
        if self._has_property:
            yield 'label "holds" = over & accepting;'
        for kind, labels in self._labels.items():
            for code, (name, label) in enumerate(zip(self._names[kind], labels, strict=True)):
                yield f'label "{name}" = {kind}={code}; // {json.dumps(text(label))}'

    @cached_property
    def _spans(self) -> Ints:
        """For each cell, the first and last time with the same commands: a policy's may change."""
        time, endings = self._product.time, self._mdp.endings
        if self._monitored.has_policy:
            return np.stack([time, time])
        period, bounds = endings.period(time + 1), np.append(endings.periods, self._horizon + 1)
        return np.stack([bounds[period] - 1, bounds[period + 1] - 2])

    @cached_property
    def _arms(self) -> Ints:
        """For each cell that is an arm, which it is, from 1."""
        return np.arange(len(self._product.time)) - self._product.drawn_at

    def _distinct_cells(self) -> list[int]:
        """A cell for each guard."""
        product = self._product
        cells = np.flatnonzero(~product.final)
        guards = np.stack(
            [self._spans[0], product.state, product.memory, product.controller_state, self._arms]
        )
        return list(cells[np.unique(guards[:, cells], axis=1, return_index=True)[1]].tolist())

    def _commands(self, cell: int) -> Iterator[str]:
        product = self._product
        guard = f"!over & state={product.state[cell]}"
        if self._has_property:
            guard += f" & memory={product.memory[cell]}"
        guard += f" & controller={product.controller_state[cell]}" * self._has_controller
        guard += f" & draw={self._arms[cell]}" * self._has_draws
        first, last = self._spans[:, cell]
        if cell and (self._monitored.has_policy or len(self._mdp.endings.periods) > 1):
            guard += f" & t={first}" if first == last else f" & t>={first} & t<={last}"
        if product.stuck[cell]:
            yield f"  [] {guard} -> (ended'=true); // the log does not show what follows"
        if arms := product.graph.arms[cell]:
            shares = enumerate(_fractions(product.graph.share[cell + 1 : cell + 1 + arms]), 1)
            yield (
                f"  [] {guard} -> "
                + " + ".join(f"{_spelled(p)} : (draw'={n})" for n, p in shares)
                + ";"
            )
        edge = product.graph.first_edge[cell]
        for choice in range(product.graph.low[cell], product.graph.high[cell]):
            branches: list[str] = []
            for transition in self._mdp.outcomes(choice):
                branches += self._branches(transition, product.graph.target[edge])
                edge += 1
            yield f"  [{self._action(choice)}] {guard} ->\n      " + "\n    + ".join(branches) + ";"

    def _branches(self, transition: int, target: int) -> list[str]:
        mdp, product = self._mdp, self._product
        is_step, state = mdp.source[transition] != INITIAL, mdp.target[transition]
        values: dict[str, object] = {"state": state, "observation": mdp.observation[transition]}
        if is_step:
            action, _, reward = mdp.alphabet.steps[mdp.event[transition]]
            values |= {"action": action, "reward": reward, "t": "t+1"}
        if self._has_property:
            values["memory"] = product.memory[target]
            values["accepting"] = "true" if self._monitored.accepting[target] else "false"
        values |= {"controller": product.controller_state[target]} if self._has_controller else {}
        values |= {"draw": 0} if self._has_draws else {}
        update = " & ".join(f"({name}'={value})" for name, value in values.items())
        share = self._shares[transition]
        ending = Fraction(
            float(mdp.endings.chance(transition, product.time[target]))
        ).limit_denominator(MAX_INT)
        return [
            f"{_spelled(share)}{f' * {weight}' if weight < 1 else ''} : {update}{suffix}"
            for weight, suffix in [(1 - ending, ""), (ending, " & (ended'=true)")]
            if weight
        ]

    def _action(self, choice: int) -> str:
        return self._names["action"][self._mdp.choice_action[choice]] if choice else ""


def _fractions(chances: Floats) -> list[Fraction]:
    """They sum to exactly 1."""
    own = [Fraction(p).limit_denominator(MAX_INT) or Fraction(1, MAX_INT) for p in chances]
    total = sum(own)
    return [share / total for share in own]


def _spelled(share: Fraction) -> str:
    """Past PRISM's largest integer, as a quotient of reals."""
    is_long = share.denominator > MAX_INT
    return f"{share.numerator}.0/{share.denominator}.0" if is_long else str(share)


def _identifiers(kind: str, labels: Sequence[Label]) -> list[str]:
    """`action_north` where a label can be part of an identifier, and else `action3`."""
    return [
        f"{kind}_{name}" if re.fullmatch(r"\w+", name, re.ASCII) else f"{kind}{code}"
        for code, name in enumerate(map(text, labels))
    ]
