"""The view for each kind of model. A new kind adds a folder, and a name here."""

from langrdp.core.errors import ArgumentError
from langrdp.export.chooser.view import ChooserView
from langrdp.export.factored.view import FactoredView
from langrdp.export.hidden.view import HiddenView
from langrdp.export.states.view import StatesView
from langrdp.export.sums.view import SumsView
from langrdp.export.view import View
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.policy import Policy
from langrdp.safety.planner import plan

VIEWS = SumsView, ChooserView, FactoredView, HiddenView  # any other is shown by its states


def view_of(rdp: RDP, policy: Policy | None) -> View:
    check_model("rdp", rdp)
    if policy is not None and not (isinstance(policy, Policy) and policy.rdp.memory is rdp.memory):
        raise ArgumentError(f"policy={policy!r} must be this model's own. Use `plan(rdp)`.")
    return next(filter(None, (kind.of(rdp, policy) for kind in VIEWS)), None) or StatesView(
        rdp, policy
    )


def usual_policy(rdp: RDP, horizon: int | None = None) -> Policy | None:
    """The one that is shown unasked. A chooser, or a log with no rewards, has nothing to plan."""
    check_model("rdp", rdp)
    return plan(rdp, horizon) if any(rdp.alphabet.rewards) and not rdp.is_chooser else None
