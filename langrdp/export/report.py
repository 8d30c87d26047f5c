"""`write_report`: one HTML page that needs no network. Its template is in page/."""

from base64 import b64encode
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from langrdp.core.errors import ArgumentError
from langrdp.core.files import PathLike, checked_path, write_text
from langrdp.core.wording import counted
from langrdp.export import wording
from langrdp.export.drawing import picture_of
from langrdp.export.graphs import render
from langrdp.export.kinds import usual_policy, view_of
from langrdp.export.picture import Picture
from langrdp.export.summary import answer, summary_facts
from langrdp.model.rdp import RDP
from langrdp.planning.policy import Policy

MOST_EXPLAINED = 300  # of the busiest states, beside those in the diagram


def write_report(
    rdp: RDP,
    path: PathLike,
    *,
    policy: Policy | None = None,
    title: str = "What was learned",
    max_states: int | None = None,
) -> None:
    """Write the answer in plain words, a diagram whose states explain themselves, and the evidence.

    The policy is `plan(rdp)` unless one is given or the log has no rewards. `max_states` is as
    in `draw`.
    """
    if not isinstance(title, str):
        raise ArgumentError(f"title={title!r} must be text.")
    if checked_path(path).suffix.lower() in (".pdf", ".png", ".svg", ".md", ".docx", ".json"):
        raise ArgumentError(f"The report is a web page, and {path} is not. End its name in .html.")
    view = view_of(rdp, policy or usual_policy(rdp))
    picture = picture_of(view, max_states)
    pictures = picture.by_detail()
    drawn = (state for each in pictures for state in each.states)
    states = sorted({*drawn, *view.notable_states()[:MOST_EXPLAINED]})
    templates = _templates()
    script = templates.get_template("report.js").render()
    page = templates.get_template("report.html").render(
        title=wording.visible(title),
        answer=answer(view),
        facts=summary_facts(view.policy or rdp),
        figures=[(_svg(each), [*each.key(), *each.notes()]) for each in pictures],
        usual=pictures.index(picture),
        draws_states=bool(picture.states),
        records=list(map(view.record, states)),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    write_text(path, page)


def _svg(picture: Picture) -> str:
    document = render(picture.graph(captioned=False), "svg").decode()
    return document[document.index("<svg") :]


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("langrdp.export", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(counted=counted, number=wording.number, percent=wording.percent)
    return templates
