"""`draw`: a model as a diagram."""

from typing import cast

from langrdp.core.display import Drawable
from langrdp.core.errors import ArgumentError, whole_number
from langrdp.core.files import PathLike
from langrdp.export.graphs import render, write_graph
from langrdp.export.kinds import view_of
from langrdp.export.language_diagram import language_svg
from langrdp.export.mixture import side_by_side
from langrdp.export.picture import Picture
from langrdp.export.view import View
from langrdp.languages.single import Language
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
    """Draw a model or a mixture, with its main path first and a caption on what is left out.

    Args:
        rdp: An automaton is drawn by its states, a model of beliefs by its hidden states, a
            factored model by its small memories, and a sum by its weights.
        path: A file that ends in .svg, .pdf, .png or .dot.
        policy: A plan on this model, to draw in blue.
        max_states: Draw up to so many states, with their rare arrows too.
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


def notebook_svg(value: Drawable) -> str | None:
    if isinstance(value, Language):
        return language_svg(value)
    rdp, policy = (value.rdp, value) if isinstance(value, Policy) else (value, None)
    return render(picture_of(view_of(cast(RDP, rdp), policy)).graph(), "svg").decode()
