"""Worlds with known dynamics: sample a log from one, and score a policy on it exactly."""

from langrdp.envs.catalog import NAMES, make
from langrdp.envs.mazes import maze
from langrdp.envs.pomdp.reader import read_pomdp
from langrdp.envs.tables import END
from langrdp.envs.world import World

__all__ = ["END", "NAMES", "World", "make", "maze", "read_pomdp"]
