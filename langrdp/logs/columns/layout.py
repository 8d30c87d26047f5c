"""Which columns of a table play which role."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from langrdp.core.errors import ArgumentError, LogError, did_you_mean
from langrdp.core.wording import shortlist
from langrdp.episodes.coding import Names
from langrdp.logs.options import Options, flag
from langrdp.logs.spreadsheets.spelling import folded

USUAL_NAMES = {
    "episode": ("episode", "episode_id", "episodes"),
    "step": ("step", "step_id", "timestep", "t", "timestamp", "time"),
    "action": ("action", "actions"),
    "observation": ("observation", "observations", "obs"),
    "reward": ("reward", "rewards"),
    "next_observation": (
        *("next_observation", "next_observations", "next_obs", "obs_next", "new_obs"),
    ),
    "terminated": (
        *("terminated", "termination", "terminations", "terminal", "terminals", "done", "dones"),
    ),
    "truncated": ("truncated", "truncation", "truncations", "timeout", "timeouts"),
    "group": (),
    "propensity": (),
}
VAGUE_NAMES = ("t", "time")  # which may as well hold a duration
ONE_COLUMN = ("reward", "propensity", "terminated", "truncated")
# Who or what played. If such a column changes within an episode, its key is too short.
_OWNER = re.compile(r"(subj(ect)?|participant|student|animal|user|env|worker|seed)(id|idx|index)?")
FILE = "file"  # a column that every table has, unless it has one of its own
ROW = "row"  # likewise, as the episode: each row is one
OVER = "done", "dones"  # flags that say an episode is over, and not why


@dataclass(frozen=True)
class Layout:
    """The columns of each role that has any, as the header spells them."""

    source: str
    roles: dict[str, tuple[str, ...]]
    names: Names
    where: dict[str, str]  # from the user's spelling to the header's
    bins: dict[str, Sequence[float]]
    may_be_before: str  # why the observation might precede the action, if it might
    constants: frozenset[str]  # columns that are not the table's own: FILE, and its folders' names
    owner: str | None  # a column with no role that says who played
    warnings: dict[str, str]

    @property
    def columns(self) -> list[str]:
        named = [name for names in self.roles.values() for name in names]
        return list(dict.fromkeys([*named, *self.where.values(), *filter(None, [self.owner])]))

    @property
    def labelled(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The actions' columns and the observations'."""
        observed = self.roles.get("observation") or self.roles.get("next_observation", ())
        return self.roles.get("action", ()), observed

    @property
    def reward_edges(self) -> Sequence[float]:
        return self.bins.get(self.roles["reward"][0], ()) if "reward" in self.roles else ()

    def roles_of(self, column: str) -> set[str]:
        return {role for role, names in self.roles.items() if column in names}

    def recurs(self, column: str) -> bool:
        """Whether the column should have few values, unlike keys and times."""
        roles = self.roles_of(column)
        return bool(roles - {"episode", "step", "group"}) or not (roles or column == self.owner)


def find_layout(
    header: Sequence[str], options: Options, source: str, partitions: Iterable[str] = ()
) -> Layout:
    """`partitions` are columns that the file's folders add to those in its header."""
    added = [name for name in partitions if folded(name) not in map(folded, header)]
    table = _Header([*header, *added], source)
    given = _given(options)
    by_row = list(given.get("episode", ())) == [ROW] and not table.match(ROW)
    named = {"episode": (), "terminated": (ROW,)} if by_row else {}
    named |= {role: table.named(role, names) for role, names in given.items() if role not in named}
    taken = {name for role, names in named.items() if role != "group" for name in names}
    usual = {role: table.usual(role, taken) for role in USUAL_NAMES if role not in named}
    if usual.get("terminated") and usual.get("truncated") == ():
        usual["truncated"] = table.time_limit(usual["terminated"][0], taken)
    if "reward" in usual and "observation" in named:  # it may be seen too
        usual["reward"] = table.usual("reward", taken - {*named["observation"]})
    if (observed := named.get("observation")) and "next_observation" in usual:
        otherwise = usual["next_observation"] if len(observed) == 1 else ()
        usual["next_observation"] = table.successors(observed) or otherwise
    roles = {role: names for role in USUAL_NAMES if (names := (named | usual)[role])}
    where = {name: table.find(name, "where") for name in options.where}
    bins = {table.find(name, "bins"): edges for name, edges in options.bins.items()}
    _check_roles(roles, bins, source)

    used = {*where.values(), *(name for names in roles.values() for name in names)}
    parts = {role: table.parts(role) for role in ("action", "observation")}
    used |= {name for names in parts.values() for name in names.values()}
    spare = [name for name in header if name and name not in used]
    absent = [role for role in usual if role not in roles]
    owner = next((name for name in spare if _OWNER.fullmatch(folded(name))), None)
    owner = owner if header.count(owner) == 1 else None
    warnings = table.check_absent(absent, roles, spare)
    if not roles.keys() & {"action", "observation", "next_observation", "reward"}:
        raise LogError(f"{source} has no action, observation or reward. Name at least one.")
    seen = "observation" if "observation" in roles else "next_observation"
    part_names = _names("action", given, parts), _names(seen, given, parts)
    before = _may_be_before(list(header), roles)
    constants = frozenset({FILE, ROW, *added} - {*header})
    return Layout(source, roles, part_names, where, bins, before, constants, owner, warnings)


def wanted_names(options: Options) -> set[str]:
    """The folded names by which a header is known."""
    named = [name for names in _given(options).values() for name in names]
    usual = [name for names in USUAL_NAMES.values() for name in names]
    return set(map(folded, [*named, *usual, *options.where]))


def listed(names: Iterable[object], most: int = 12) -> str:
    return shortlist([repr(name)[:60] for name in names], most)


def _given(options: Options) -> dict[str, Sequence[str]]:
    given: dict[str, Sequence[str]] = {}
    for role, names in options.columns.items():
        if names is None or isinstance(names, list | tuple):
            given[role] = names or []
        elif isinstance(names, str):
            given[role] = [names]
        elif names is not ...:
            raise ArgumentError(f"{role}={names!r} must be a column's name, or None for none.")
    return given


def _may_be_before(header: list[str], roles: dict[str, tuple[str, ...]]) -> str:
    """A sign that each row's observation was seen before its action, if the header has one."""
    if "action" not in roles or "observation" not in roles:
        return ""
    action, seen = roles["action"][0], roles["observation"][0]
    if action in header and seen in header[: header.index(action)]:
        return "its column comes first"
    if "terminated" in roles or folded(seen) == "observations":
        return "RL tools that name their columns so log the one before it"
    if len(header) > 3 and header == sorted(header):
        return "the columns are in alphabetical order, which does not tell"
    return ""


def _names(
    role: str, given: dict[str, Sequence[str]], parts: dict[str, dict[str, str]]
) -> tuple[str, ...] | None:
    """The names of a label's columns: as the user gave them, or as `write_episodes` did."""
    names = tuple(str(name).strip() for name in given.get(role, [role]))
    return (tuple(parts.get(role, ())) if names == (role,) else names) or None


def _check_roles(roles: dict[str, tuple[str, ...]], binned: Iterable[str], source: str) -> None:
    for role in ONE_COLUMN:
        if len(roles.get(role, ())) > 1:
            raise ArgumentError(f"{flag(role)} takes one column, not {listed(roles[role])}.")
    width = len(roles.get("observation", ()))
    if len(roles.get("next_observation", range(width))) != width and width:
        raise LogError(
            f"{source}: the observation is {listed(roles['observation'])}, but the next one is "
            f"{listed(roles['next_observation'])}. Name as many with {flag('next_observation')}."
        )
    measured = "action", "observation", "next_observation", "reward"
    for name in binned:
        if not any(name in roles.get(role, ()) for role in measured):
            raise ArgumentError(f"{name!r} has bins, but is no action, observation or reward.")


@dataclass(frozen=True)
class _Header:
    names: list[str]
    source: str

    def named(self, role: str, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.find(name, role) for name in names)

    def usual(self, role: str, taken: set[str]) -> tuple[str, ...]:
        found = (self.match(name) for name in USUAL_NAMES[role])
        return next(((name,) for name in found if name and name not in taken), ())

    def time_limit(self, terminated: str, taken: set[str]) -> tuple[str, ...]:
        """A `done` beside another flag also marks the episodes that were cut off."""
        for done in {*filter(None, map(self.match, OVER))} - {terminated, *taken}:
            if folded(terminated).removesuffix("s") == "terminal":
                raise LogError(
                    f"{self.source} has both {done!r} and {terminated!r}, and tools differ on "
                    f"which marks a time limit. If {terminated!r} does, as in SCOPE-RL, use "
                    f"{flag('terminated', done)} and {flag('truncated', terminated)}. If not, "
                    "name them the other way round."
                )
            return (done,)
        return ()

    def parts(self, role: str) -> dict[str, str]:
        """The columns such as `observation[x]`, by the name in their brackets."""
        found = (re.fullmatch(rf"{role}\[(.+)\]", name, re.DOTALL) for name in self.names)
        return {match[1]: match[0] for match in found if match}

    def successors(self, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(None, (self.match(f"next_{name}") for name in names)))

    def match(self, wanted: str) -> str | None:
        matches = [name for name in self.names if name == wanted] or [
            name for name in self.names if name and folded(name) == folded(wanted)
        ]
        if len(matches) > 1:
            raise LogError(
                f"{self.source} has {len(matches)} columns that could be {wanted!r}: "
                f"{listed(matches)}. Rename all but one."
            )
        return matches[0] if matches else None

    def find(self, wanted: str, option: str) -> str:
        name = self.match(wanted) or self.parts(option).get(wanted)
        if name := name or (FILE if wanted == FILE else None):
            return name
        if "," in str(wanted) and all(map(self.match, parts := wanted.split(","))):
            raise ArgumentError(f"{wanted!r} is several columns. Give {option}={parts!r}.")
        raise LogError(f"{self._lacks(str(wanted), self.names)} Correct {flag(option)}.")

    def check_absent(
        self, absent: list[str], roles: Iterable[str], spare: list[str]
    ) -> dict[str, str]:
        """Warnings about roles that no column plays; or an error, if a spare column might."""
        stand_ins = {"episode": {"terminated", "truncated"}, "observation": {"next_observation"}}
        for role in "episode", "action", "observation", "reward":
            needed = spare or role in stand_ins
            if role in absent and needed and not stand_ins.get(role, set()) & set(roles):
                flags = f", or a column that flags last steps with {flag('terminated')}"
                paid = " If rewards are all that was seen, name their column here too."
                lines = (
                    f" If each row is an episode, as a bandit's round is, use {flag(role, ROW)}."
                    " If each line is a whole sequence, use read_sequences (--sequences)."
                )
                raise LogError(
                    f"{self._lacks(role, spare)} Name the {role}'s column with {flag(role)}"
                    f"{flags * (role == 'episode')}.{paid * (role == 'observation')} If there is "
                    f"none, use {flag(role, None)}.{lines * (role == 'episode')}"
                )
        outcomes = {"action": "there is one action, 'none'", "reward": "every reward is 0"}
        if spare:
            outcomes["step"] = f"rows are taken in order. Name one with {flag('step')} if need be"
        return {
            role: f"{self.source} has no {role} column, so {outcome}. "
            f"To accept this, use {flag(role, None)}."
            for role, outcome in outcomes.items()
            if role in absent
        }

    def _lacks(self, wanted: str, choices: list[str]) -> str:
        return (
            f"{self.source} has no column {wanted!r}. Its columns are "
            f"{listed(filter(None, self.names))}.{did_you_mean(wanted, choices)}"
        )
