"""`draw`: a model as a diagram."""

from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.files import PathLike
from langrdp.export.graphs import write_graph
from langrdp.export.kinds import view_of
from langrdp.export.mixture import side_by_side
from langrdp.export.view import Picture, View
from langrdp.model.mixture import Mixture
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy


def draw(
    rdp: RDP | Mixture,
    path: PathLike,
    *,
    policy: Policy | None = None,
    max_states: int | None = None,
) -> None:
    """Draw the model as SVG, PDF, PNG or DOT, by the path's suffix, with any policy in blue.

    Of a larger model it shows the `max_states` (30) busiest states, and says what it left out.
    Of a model of beliefs it shows the hidden states, unless `max_states` is given. Of a factored
    model it shows the small memories, and what each column depends on. Of a sum it shows the
    weights, and of a mixture its kinds side by side.
    """
    if isinstance(rdp, Mixture):
        if policy is not None:
            raise ArgumentError("A plan is for one kind of a mixture. Draw that kind's model.")
        pictures = [picture_of(view_of(model, None), max_states) for model in rdp.models]
        write_graph(side_by_side(pictures, rdp.weights), path)
    else:
        write_graph(picture_of(view_of(rdp, policy), max_states).graph(), path)


def picture_of(view: View, max_states: int | None = None) -> Picture:
    if max_states is not None:
        max_states = whole_number("max_states", max_states, least=2)
    return view.picture(max_states)
