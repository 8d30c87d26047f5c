"""Worlds in which the agent looks for a goal, and cannot see where it is."""

from collections.abc import Callable, Mapping, Sequence

from langrdp.core.errors import WorldError
from langrdp.envs.tables import Outcome, State
from langrdp.envs.world import World

GOAL = "goal"
COMPASS = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}


def goal_world(
    name: str,
    actions: Sequence[str],
    views: Mapping[State, str],
    move: Callable[[State, str], State],
    horizon: int,
) -> World:
    """Reaching GOAL pays 1. The next action, whichever it is, starts again at a random place."""
    anywhere = [(1 / len(views), place, view) for place, view in views.items()]

    def step(place: State, action: str) -> list[Outcome]:
        if place == GOAL:
            return [(*start, 0) for start in anywhere]
        reached = move(place, action)
        return [(1, GOAL, "goal", 1) if reached == GOAL else (1, reached, views[reached], 0)]

    return World(name=name, actions=actions, start=anywhere, step=step, horizon=horizon)


def maze(rows: Sequence[str] | str, *, horizon: int = 10, name: str = "maze") -> World:
    """Make a maze in which the agent sees only which ways are open, and a goal pays 1.

    Args:
        rows: The grid, of floor `.`, walls `#` and goals `G`, as a list or as lines of text.
        horizon: The steps in an episode.
        name: The world's name.

    Returns:
        A `World` that starts at a random place, and does so again after each goal.
    """
    rows = rows.split() if isinstance(rows, str) else rows
    marks = {(y, x): mark for y, row in enumerate(rows) for x, mark in enumerate(row)}
    for (y, x), mark in marks.items():
        if mark not in (".", "#", "G"):
            raise WorldError(f"Row {y + 1}, column {x + 1} of the maze is {mark!r}. Use . # or G.")
    if not {".", "G"} <= set(marks.values()):
        raise WorldError("A maze needs some floor, '.', and a goal, 'G'.")

    def move(cell: State, direction: str) -> State:
        down, right = COMPASS[direction]
        ahead = cell[0] + down, cell[1] + right
        return {".": ahead, "#": cell, "G": GOAL}[marks.get(ahead, "#")]

    views = {
        cell: "".join(direction[0] for direction in COMPASS if move(cell, direction) != cell)
        for cell, mark in marks.items()
        if mark == "."
    }
    return goal_world(name, list(COMPASS), views, move, horizon)
