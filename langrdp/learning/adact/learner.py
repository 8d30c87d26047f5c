"""AdaCT-H as one of `learn`'s learners, with any test."""

from collections.abc import Callable
from dataclasses import dataclass

from langrdp.core.progress import Progress
from langrdp.counting.layers import Layer
from langrdp.learning.adact.layers import learn_layers
from langrdp.learning.adact.states import States
from langrdp.learning.part import Part, Structure
from langrdp.model.rdp import RDP


@dataclass(frozen=True)
class AdaCT:
    """Building the layers takes one pass, so its test is all of its structure."""

    compare: Callable[[Layer], States]
    progress: Progress
    name: str = "the paper's method"

    def search(self, part: Part, start: Structure | None = None) -> Structure:
        return self

    def fit(self, part: Part) -> RDP:
        return learn_layers(part, self.compare, self.progress)
