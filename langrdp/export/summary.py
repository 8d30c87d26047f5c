"""The answer in plain words, which `langrdp learn` prints and the report opens with."""

from dataclasses import asdict
from typing import Any

import numpy as np

from langrdp.core.wording import counted
from langrdp.export.contrasts import clearest_contrast
from langrdp.export.explanation import explain
from langrdp.export.factored import sentences
from langrdp.export.hidden_states import hidden_states, overview, sketch_of
from langrdp.export.state_records import StateExplanation
from langrdp.export.traffic import Routes
from langrdp.export.wording import number, percent, spell, spell_history, spell_step
from langrdp.model.evidence import ASSUMPTIONS, LogLoss
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy

BUSIEST = 3  # states that the answer describes
SHAPES = {"cyclic": "shared across time (cyclic)", "layered": "each tied to one time (layered)"}


def answer(policy: Policy) -> dict[str, list[str]]:
    """Each question, and the lines that answer it."""
    if policy.rdp.is_exact:
        return {
            "What is remembered?": [*_shape(policy.rdp), *_contrast(policy.rdp)],
            "What would the policy earn?": [
                f"{number(policy.value)} an episode of up to {counted(policy.horizon, 'step')}."
            ],
            "How sure is that?": ["The model is exact: its probabilities were given."],
        }
    return {
        "Does history matter?": _history(policy.rdp),
        "What is remembered?": _memory(policy),
        "What would the policy earn?": _earnings(policy),
        "How sure is that?": _confidence(policy),
    }


def summary_lines(policy: Policy) -> list[str]:
    """The answer as text, for a model and the policy that was planned on it."""
    lines = []
    for question, replies in answer(policy).items():
        lines += ["", question, *(f"  {reply}" for reply in replies)]
    return lines[1:]


def summary_facts(policy: Policy) -> dict[str, Any]:
    """The answer, ready for JSON."""
    rdp, loss, sketch = policy.rdp, _log_loss(policy.rdp), sketch_of(policy.rdp)
    outline = sentences.outline_of(rdp)
    return {
        "states": rdp.n_states,
        "value": policy.value,
        "value_interval": list(policy.value_interval),
        "horizon": policy.horizon,
        "logged_return": rdp.logged_return,
        "thin_share": policy.thin_share,
        "warning": policy.warning,
        "episodes": rdp.n_episodes,
        "steps": rdp.n_steps,
        "shape": rdp.shape,
        "reason": rdp.evidence and rdp.evidence.reason,
        "history_matters": loss and loss.history_matters,
        "log_loss": loss and {**asdict(loss), "gain": loss.gain},
        "busiest_states": [record.to_dict() for record in _busiest_records(policy)],
        "hidden_states": sketch and [s.to_dict() for s in hidden_states(rdp.alphabet, sketch)],
        "memory": outline and str(rdp.memory),
        "finding": outline and sentences.finding(outline),
        "dependencies": outline and sentences.dependencies(outline),
        "assumptions": ASSUMPTIONS,
    }


def _log_loss(rdp: RDP) -> LogLoss | None:
    return None if rdp.evidence is None else rdp.evidence.log_loss


def _history(rdp: RDP) -> list[str]:
    if rdp.evidence is None:
        return ["Not measured: only the default learner holds episodes out to measure it."]
    if (loss := rdp.evidence.log_loss) is None:
        return ["Not measured: the log is too small to hold any of it out."]
    return [
        loss.finding,
        f"Held-out log-loss, in nats a step: {loss.model:.3f} with this memory, "
        f"{loss.last_observation:.3f} with the last observation, {loss.memoryless:.3f} with none.",
    ]


def _memory(policy: Policy) -> list[str]:
    rdp = policy.rdp
    if outline := sentences.outline_of(rdp):
        return [*sentences.lines(outline), *_shape(rdp)]
    if (sketch := sketch_of(rdp)) is None:
        return [*_shape(rdp), *_contrast(rdp), *_busiest(policy)]
    lines = [*overview(rdp, sketch), *([rdp.evidence.reason] if rdp.evidence else [])]
    for state in hidden_states(rdp.alphabet, sketch)[:BUSIEST]:
        lines += [f"Hidden state {state.title}", *(f"  {line}" for line in state.lines())]
    return lines


def _shape(rdp: RDP) -> list[str]:
    size = f"The model has {counted(rdp.n_states, 'state')}, {SHAPES[rdp.shape]}."
    return [size, rdp.evidence.reason] if rdp.evidence else [size]


def _contrast(rdp: RDP) -> list[str]:
    routes, loss = Routes(rdp), _log_loss(rdp)
    if (loss and not loss.history_matters) or not (contrast := clearest_contrast(rdp, routes)):
        return []
    state = int(rdp.mdp.source[contrast.transition])
    seen = rdp.mdp.step(routes.last_transition(state)).observation
    sides = {
        state: rdp.mdp.probability[contrast.transition],
        contrast.other: contrast.other_probability,
    }
    step = spell_step(rdp.mdp.step(contrast.transition))
    return [
        f"For example, with {spell(seen)} just seen, the chance of {step} is",
        *(
            f"  {percent(chance)} in state {side}, as after: {spell_history(routes.history(side))}"
            for side, chance in sides.items()
        ),
    ]


def _busiest_records(policy: Policy) -> list[StateExplanation]:
    if sentences.outline_of(rdp := policy.rdp):  # its states are too many to say much
        return []
    steps = np.bincount(rdp.mdp.source, rdp.mdp.count * (rdp.mdp.action >= 0))
    states = np.argsort(-steps, kind="stable")[:BUSIEST]
    return list(explain(rdp, policy, states=states[steps[states] > 0]))


def _busiest(policy: Policy) -> list[str]:
    lines = ["Its busiest states, each with a typical history:"]
    for record in _busiest_records(policy):
        share = sum(prediction.tries or 0 for prediction in record.predictions) / policy.rdp.n_steps
        lines.append(
            f"  state {record.state} ({percent(share)} of steps): "
            f"{spell_history(record.history or [None])}; policy: {spell(record.actions[0][0])}"
        )
    return lines


def _earnings(policy: Policy) -> list[str]:
    rdp = policy.rdp
    span = "" if policy.horizon == rdp.horizon else f" in up to {counted(rdp.horizon, 'step')}"
    return [
        f"About {number(policy.value)} an episode of up to {counted(policy.horizon, 'step')}. "
        f"The log's own episodes earned {number(rdp.logged_return)}{span}."
    ]


def _confidence(policy: Policy) -> list[str]:
    rdp, (low, high) = policy.rdp, policy.value_interval
    return [
        *([policy.warning] if policy.warning else []),
        f"The return is likely between {number(low)} and {number(high)}, "
        f"going by {counted(rdp.n_episodes, 'episode')} ({counted(rdp.n_steps, 'step')}).",
        f"{percent(policy.thin_share)} of the policy's steps rest on few samples.",
        ASSUMPTIONS,
    ]
