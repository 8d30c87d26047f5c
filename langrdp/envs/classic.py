"""The paper's five worlds, and the tiger problem."""

from langrdp.core.errors import whole_number
from langrdp.envs.mazes import GOAL, goal_world, maze
from langrdp.envs.tables import Outcome, State
from langrdp.envs.world import World


def corridor(*, horizon: int = 5) -> World:
    """Walk a ring of two lanes past an unseen guard, who changes lane each time you meet."""
    columns, other = 6, {"top": "low", "low": "top"}

    def step(state: tuple[int, str], lane: str) -> list[Outcome]:
        column, guard = (state[0] + 1) % columns, state[1]
        if column == 0:
            return [(1, (column, guard), f"{lane}0", 0)]
        if lane == guard:
            return [(1, (column, other[guard]), f"{lane}{column}x", 0)]
        return [(1, (column, guard), f"{lane}{column}", 1)]

    start = [(0.5, (0, "top"), f"{lane}0") for lane in other]
    return World(name="corridor", actions=list(other), start=start, step=step, horizon=horizon)


def tmaze(*, length: int = 5, horizon: int | None = None) -> World:
    """See a cue, pass walls that are coin flips, and at the junction turn as the cue said."""
    junction, turns = whole_number("length", length) - 1, ["north", "south"]
    outside = length, ""

    def step(state: tuple[int, str], action: str) -> list[Outcome]:
        place, goal = state
        if state == outside:
            return [(1, outside, "end", 0)]
        if place == junction:
            return [(1, outside, "end", 4 if action == goal else -1)]
        if action != "east":
            return [(1, outside, "end", -1)]
        views = ["junction"] if place + 1 == junction else ["wall0", "wall1"]
        return [(1 / len(views), (place + 1, goal), view, 0) for view in views]

    return World(
        name="tmaze",
        actions=["east", *turns],
        start=[(0.5, (0, goal), f"cue_{goal}") for goal in turns],
        step=step,
        horizon=length if horizon is None else horizon,
        behaviour=lambda state: turns if state[0] == junction else ["east"],
    )


def cookie(*, horizon: int = 9) -> World:
    """A button in the red room puts a cookie in the blue or the green one. Find it and eat it."""
    doors = {
        "white": {"left": "blue", "right": "green", "up": "red"},
        "blue": {"right": "white"},
        "green": {"left": "white"},
        "red": {"down": "white"},
    }

    def step(state: tuple[str, str | None], action: str) -> list[Outcome]:
        room, cookie_room = state
        if action == "press" and room == "red":
            return [(0.5, (room, chosen), room, 0) for chosen in ("blue", "green")]
        if action == "eat" and room == cookie_room:
            return [(1, (room, None), room, 1)]
        room = doors[room].get(action, room)
        return [(1, (room, cookie_room), f"{room}_cookie" if room == cookie_room else room, 0)]

    actions = ["left", "right", "up", "down", "press", "eat"]
    start = [(1, ("white", None), "white")]
    return World(name="cookie", actions=actions, start=start, step=step, horizon=horizon)


def cheese(*, horizon: int = 6) -> World:
    """McCallum's maze, whose three dead ends look alike on the way in."""
    return maze([".....", ".#.#.", ".#G#."], horizon=horizon, name="cheese")


def minihall(*, horizon: int = 15) -> World:
    """Three rooms and four headings: the twelve poses share six views."""
    looks = [(0, 1, 2, 3), (4, 5, 3, 1), (3, 1, 4, 5)]
    views = {(room, way): f"view{looks[room][way]}" for room in range(3) for way in range(4)}
    forward: dict[State, State] = {
        (0, 2): (1, 2),
        (1, 0): (0, 0),
        (1, 1): (2, 1),
        (1, 2): (0, 0),
        (2, 2): GOAL,
        (2, 3): (1, 3),
    }

    def move(pose: State, action: str) -> State:
        if action == "forward":
            return forward.get(pose, pose)
        room, way = pose
        return room, (way + (1 if action == "right" else -1)) % 4

    return goal_world("minihall", ["forward", "right", "left"], views, move, horizon)


def tiger(*, horizon: int = 8) -> World:
    """Listen for the tiger, and mishear at times; then open the other door."""
    other = {"left": "right", "right": "left"}
    start = [(0.5, door, "reset") for door in other]

    def step(door: str, action: str) -> list[Outcome]:
        if action == "listen":
            return [(0.85, door, f"hear_{door}", -1), (0.15, door, f"hear_{other[door]}", -1)]
        return [(*again, -100 if action == door else 10) for again in start]

    return World(name="tiger", actions=["listen", *other], start=start, step=step, horizon=horizon)
