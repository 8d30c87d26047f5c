"""Time `learn` on logs of 1,000 to 10,000 steps, and print the seconds as JSON.

It uses only the public interface, so that an earlier release can run it too. It needs ../shared.
"""

import importlib
import json
import sys
import time
import warnings
from pathlib import Path

import langrdp

JUDGE = Path(__file__).parents[2] / "shared" / "judge"


def logs(seed=0):
    sys.dont_write_bytecode = True
    sys.path.append(str(JUDGE))
    errands, practice = map(importlib.import_module, ("errands", "practice"))
    mazes = {"tmaze": 300, "cookie": 1000, "cheese": 300, "minihall": 600, "key_door": 300}
    for name, n in (mazes | {"random_maze": 300, "tiger": 500}).items():
        yield name, langrdp.envs.make(name).sample(n, seed)
    arenas = [
        *((errands.Errands(name, task), 30) for name, task in errands.TASKS.items()),
        (errands.Errands("fetch, 100", errands.TASKS["fetch"]), 100),
        (practice.Marketing(), 500),
        (practice.Maintenance(), 100),
        (practice.Inventory(), 200),
        (practice.Rotating(), 500),
        (practice.Pole(), 30),
        (practice.Treatment(), 5000),
    ]
    for arena, n in arenas:
        yield arena.name, langrdp.read_episodes(arena.log(n, seed), horizon=arena.horizon)


def seconds(log):
    began = time.process_time()
    langrdp.learn(log)
    return time.process_time() - began


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # The lesser of two runs, since the first may load or compile a kernel.
    print(json.dumps({name: min(seconds(log), seconds(log)) for name, log in logs()}))
