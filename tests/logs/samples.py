"""One small log, and ways to write it and to compare what comes back."""

import csv
import random

import polars as pl

import langrdp
from langrdp.counting.threads import open_shards

HEADER = ["episode", "step", "action", "observation", "reward"]


def make_traces(n=12, seed=0, actions=("go east", "west"), observations=("wall", "12", "café")):
    """Ragged episodes, as lists."""
    rng = random.Random(seed)

    def step():
        return rng.choice(actions), rng.choice(observations), rng.choice([0.0, -1.0, 0.5, 4.0])

    return [[rng.choice(observations), *(step() for _ in range(2 + i % 4))] for i in range(n)]


TRACES = make_traces()


def default_rows(traces=TRACES):
    rows = []
    for episode, (first, *steps) in enumerate(traces):
        rows.append([episode, 0, None, first, None])
        rows += [[episode, number, *step] for number, step in enumerate(steps, 1)]
    return rows


def transitions(traces=TRACES):
    """The rows that offline RL tools write."""
    return [
        {
            "episode": episode,
            "step": number,
            "observation": trace[number][1] if number else trace[0],
            "action": action,
            "reward": reward,
            "next_observation": seen,
            "done": number == len(trace) - 2,
        }
        for episode, trace in enumerate(traces)
        for number, (action, seen, reward) in enumerate(trace[1:])
    ]


def write(path, rows, header=HEADER, **dialect):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return path


def contents(log):
    """Everything that a learner can see, whatever the order of episodes and shards."""
    with open_shards(log) as shards:
        episodes = shards.ask(_episodes)
    return log.alphabet, log.horizon, log.n_episodes, log.n_steps, sorted(episodes)


def expected(traces=TRACES, **options):
    """The contents of `traces`, by way of arrays and not of the reader."""
    width = max(map(len, traces)) - 1
    padded = [trace[1:] + [("", "", 0)] * (width + 1 - len(trace)) for trace in traces]
    return contents(
        langrdp.Episodes.from_arrays(
            [[step[0] for step in steps] for steps in padded],
            [[t[0], *(step[1] for step in steps)] for t, steps in zip(traces, padded, strict=True)],
            [[step[2] for step in steps] for steps in padded],
            lengths=[len(trace) - 1 for trace in traces],
            **options,
        )
    )


def _episodes(shard):
    episodes = shard.load()
    return list(zip(episodes.keys.tolist(), episodes.ended.tolist(), episodes, strict=True))


def in_files(episodes, folder, count=5, suffix="parquet"):
    """The log cut into files, with no regard for where episodes end."""
    langrdp.write_episodes(episodes, folder / "_whole.parquet")
    frame = pl.read_parquet(folder / "_whole.parquet")
    for number, part in enumerate(frame.iter_slices(len(frame) // count + 1), 8):
        getattr(part, f"write_{suffix}")(folder / f"part-{number}.{suffix}")
    return folder
