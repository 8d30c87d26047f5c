"""A property's probability in the other models that a log cannot rule out."""

from collections.abc import Collection, Iterator

from langrdp.core.errors import LimitError, warn
from langrdp.languages import Language
from langrdp.planning.estimates.rivals import acting_in
from langrdp.verification.monitoring import Monitored, monitor

MAX_EDGES = 2**23


def in_rivals(
    own: Monitored, language: Language, columns: Collection[int], horizon: float
) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each rival model's name, with its least and its greatest probability."""
    rdp, policy = own.rdp, own.policy
    for model in rdp.rivals:
        try:
            if policy is None:
                mdp, actor = model.compile(columns), None
            else:
                mdp, actor = acting_in(model, policy, columns)
            dfa = language.coded(mdp.alphabet)
            there = monitor(model, mdp, dfa, horizon, policy, actor, MAX_EDGES)
        except LimitError:
            warn(
                f"The bounds leave out a model that the log cannot rule out, {model.name}, as it "
                "is too large to check. A shorter horizon may bring it in."
            )
        else:
            yield model.name, there.extremes()
