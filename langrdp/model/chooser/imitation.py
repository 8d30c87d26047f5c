"""A chooser as a policy."""

from typing import Any

from langrdp.model.chooser.chooser import Chooser
from langrdp.model.policies.controller import Choices, ModelController
from langrdp.model.tracker import Followed


class Imitation(ModelController):
    reads_rewards = True

    def __init__(self, rdp: Followed, chooser: Chooser) -> None:
        super().__init__(rdp)
        self._chooser = chooser

    def choices(self, memory: Any, t: int) -> Choices:
        return [pair for pair in self._chooser.choices(memory).items() if pair[1] > 0]
