"""The view for each kind of model. A new kind adds a folder, and a line here."""

from langrdp.core.errors import ArgumentError
from langrdp.export.chooser.view import ChooserView
from langrdp.export.factored.sentences import outline_of
from langrdp.export.factored.view import FactoredView
from langrdp.export.hidden.states import sketch_of
from langrdp.export.hidden.view import HiddenView
from langrdp.export.states.view import StatesView
from langrdp.export.view import View
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.rdp import RDP, check_model
from langrdp.planning.planner import plan
from langrdp.planning.policy import Policy


def view_of(rdp: RDP, policy: Policy | None) -> View:
    check_model("rdp", rdp)
    if policy is not None and not (isinstance(policy, Policy) and policy.rdp is rdp):
        raise ArgumentError(f"policy={policy!r} must be this model's own. Use `plan(rdp)`.")
    if isinstance(rdp.predictor, Chooser):
        return ChooserView(rdp, rdp.predictor)
    if outline := outline_of(rdp):
        return FactoredView(rdp, policy, outline)
    if sketch := sketch_of(rdp):
        return HiddenView(rdp, policy, sketch)
    return StatesView(rdp, policy)


def usual_policy(rdp: RDP, horizon: int | None = None) -> Policy | None:
    """The one that is shown unasked. A chooser, or a log with no rewards, has nothing to plan."""
    check_model("rdp", rdp)
    return plan(rdp, horizon) if any(rdp.alphabet.rewards) and not rdp.is_chooser else None
