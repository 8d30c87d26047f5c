"""The answer in plain words, which `langrdp learn` prints and the report opens with."""

from dataclasses import asdict
from typing import Any

from langrdp.core.wording import counted
from langrdp.export.kinds import view_of
from langrdp.export.view import View
from langrdp.export.wording import has_actions, number, percent
from langrdp.model.evidence import ASSUMPTIONS, ASSUMPTIONS_OF_PREDICTION
from langrdp.model.rdp import RDP
from langrdp.planning.plans.regularised import Clone, Likeliest, Regularised
from langrdp.planning.policy import Policy

_KINDS_OF_PLAN: dict[type, str] = {
    Regularised: "It takes the logging policy's usual action, except where the log shows a gain.",
    Likeliest: "It takes the logging policy's usual action, as the log vouches for no other.",
    Clone: "It imitates the logging policy, as the log vouches for no gain.",
}
_GIVEN = "The model is exact: its probabilities were given."
# The keys of the JSON that only a policy, or only some kinds of model, give a value.
_BLANKS: dict[str, Any] = {
    **dict.fromkeys(["value", "value_interval", "gain_interval", "thin_share", "warning"]),
    **dict.fromkeys(["rival_values", "hidden_states", "memory", "dependencies", "weights"]),
    "busiest_states": [],
}


def summary_lines(subject: RDP | Policy) -> list[str]:
    """The answer as text, for a policy and its model, or for a model with nothing to plan."""
    lines = []
    for question, replies in answer(_view(subject)).items():
        lines += ["", question, *(f"  {reply}" for reply in replies)]
    return lines[1:]


def summary_facts(subject: RDP | Policy) -> dict[str, Any]:
    """The answer, ready for JSON, with how the model was chosen."""
    view = _view(subject)
    rdp, loss = view.rdp, view.rdp.evidence and view.rdp.evidence.log_loss
    facts = {
        "finding": view.finding(),
        "of": "actions" if rdp.is_chooser else "outcomes",
        "states": rdp.n_states,
        "horizon": rdp.horizon,
        "logged_return": rdp.logged_return,
        "episodes": rdp.n_episodes,
        "steps": rdp.n_steps,
        "shape": rdp.shape,
        "reason": rdp.evidence and rdp.evidence.reason,
        "history_matters": loss and loss.history_matters,
        "log_loss": loss and {**asdict(loss), "gain": loss.gain},
        "subjects_differ": loss and loss.subjects_differ,
        "assumptions": _assumptions(rdp),
    }
    return facts | _BLANKS | view.facts() | (_policy_facts(view.policy) if view.policy else {})


def answer(view: View) -> dict[str, list[str]]:
    """Each question, and the lines that answer it. A policy's gain comes first."""
    rdp, policy, answers = view.rdp, view.policy, {}
    if policy and policy.gain_interval:
        answers["Is the policy better than the log's?"] = [gain_in_words(policy.gain_interval)]
    answers["What is remembered?"] = [
        view.finding(),
        *view.details(),
        *view.cuts(),
        *view.forgone(),
    ]
    if rdp.evidence and rdp.evidence.family:
        answers["What did your family do?"] = list(rdp.evidence.family)
    if not rdp.is_exact:
        answers["Does history matter?"] = _history(rdp)
    if policy:
        answers["What would the policy earn?"] = _earnings(policy)
    if rdp.is_exact:
        answers["How sure is that?"] = [rdp.evidence.reason if rdp.evidence else _GIVEN]
    else:
        answers["How sure is that?"] = _confidence(policy) if policy else _support(rdp)
    answers["How sure is that?"][:0] = rdp.evidence.doubts if rdp.evidence else ()
    return answers


def gain_in_words(interval: tuple[float, float]) -> str:
    low, high = interval
    if low > 0:
        return f"Yes: it likely earns between {number(low)} and {number(high)} more an episode."
    if high < 0:
        return f"No: it likely earns between {number(-high)} and {number(-low)} less an episode."
    return (
        f"The log cannot tell: it likely earns between {number(abs(low))} less and {number(high)} "
        "more an episode."
    )


def _view(subject: RDP | Policy) -> View:
    return view_of(subject.rdp, subject) if isinstance(subject, Policy) else view_of(subject, None)


def _policy_facts(policy: Policy) -> dict[str, Any]:
    return {
        "value": policy.value,
        "value_interval": list(policy.value_interval),
        "gain_interval": policy.gain_interval and list(policy.gain_interval),
        "horizon": policy.horizon,
        "thin_share": policy.thin_share,
        "warning": policy.warning,
        "rival_values": policy.rival_values,
    }


def _history(rdp: RDP) -> list[str]:
    if rdp.evidence is None:
        return ["Not measured: only the default learner holds episodes out to measure it."]
    if (loss := rdp.evidence.log_loss) is None:
        return ["Not measured: the log is too small to hold any of it out."]
    return [loss.finding, *loss.remarks]


def _assumptions(rdp: RDP) -> str:
    """Only a model of what actions do can be confounded."""
    is_causal = has_actions(rdp.alphabet) and not rdp.is_chooser
    return ASSUMPTIONS if is_causal else ASSUMPTIONS_OF_PREDICTION


def _support(rdp: RDP) -> list[str]:
    size = f"{counted(rdp.n_episodes, 'episode')} ({counted(rdp.n_steps, 'step')})"
    return [f"It rests on {size}.", _assumptions(rdp)]


def _earnings(policy: Policy) -> list[str]:
    rdp = policy.rdp
    if rdp.is_exact:
        return [f"{number(policy.value)} an episode of up to {counted(policy.horizon, 'step')}."]
    span = "" if policy.horizon == rdp.horizon else f" in up to {counted(rdp.horizon, 'step')}"
    return [
        f"About {number(policy.value)} an episode of up to {counted(policy.horizon, 'step')}. "
        f"The log's own episodes earned {number(rdp.logged_return)}{span}.",
        *filter(None, [_KINDS_OF_PLAN.get(type(policy.controller))]),
    ]


def _rivals(policy: Policy) -> list[str]:
    """The report's evidence and the JSON say which models they are."""
    if not (values := policy.rival_values.values()):
        return []
    span = " to ".join(dict.fromkeys(map(number, [min(values), max(values)])))
    return [
        f"It earns {span} in {counted(len(values), 'other model')} that the log cannot rule out."
    ]


def _confidence(policy: Policy) -> list[str]:
    rdp, (low, high) = policy.rdp, policy.value_interval
    return [
        *([policy.warning] if policy.warning else []),
        f"The return is likely between {number(low)} and {number(high)}, "
        f"going by {counted(rdp.n_episodes, 'episode')} ({counted(rdp.n_steps, 'step')}).",
        f"{percent(policy.thin_share)} of the policy's steps rest on few samples.",
        *_rivals(policy),
        "The interval assumes that no reward is worse than the log's worst.",
        ASSUMPTIONS,
    ]
