"""From users' logs to episodes, in memory, in temporary files or on a cluster."""

from langrdp.logs.cluster import on_cluster
from langrdp.logs.connecting import connect
from langrdp.logs.reading import read_episodes
from langrdp.logs.writing import write_episodes

__all__ = ["connect", "on_cluster", "read_episodes", "write_episodes"]
