"""Gymnasium: collect a log from an environment, run a policy in one, or give one a memory."""

from langrdp.core.errors import import_extra

import_extra("gymnasium", "gymnasium")

from langrdp.gym.playing import Run, collect, run  # noqa: E402
from langrdp.gym.wrapper import AddState  # noqa: E402

__all__ = ["AddState", "Run", "collect", "run"]
