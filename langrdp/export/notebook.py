"""The picture that a notebook shows of a value."""

from langrdp.core.display import Drawable
from langrdp.export.graphs import render
from langrdp.export.kinds import view_of
from langrdp.export.language_diagram import language_svg
from langrdp.export.picture import picture_of
from langrdp.languages import Language
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy


def notebook_svg(value: Drawable) -> str | None:
    if isinstance(value, Language):
        return language_svg(value)
    rdp, policy = (value.rdp, value) if isinstance(value, Policy) else (value, None)
    assert isinstance(rdp, RDP)
    return render(picture_of(view_of(rdp, policy)).graph(), "svg").decode()
