"""A chooser as a policy."""

from typing import Any

from langrdp.model.agent import StateController
from langrdp.model.chooser.chooser import Chooser
from langrdp.model.policies.controller import Choices
from langrdp.model.tracker import Followed


class Imitation(StateController):
    reads_rewards = True

    def __init__(self, rdp: Followed, chooser: Chooser) -> None:
        super().__init__(rdp)
        self._chooser = chooser

    def choices(self, memory: Any, t: int) -> Choices:
        return [pair for pair in self._chooser.choices(memory[0]).items() if pair[1] > 0]
