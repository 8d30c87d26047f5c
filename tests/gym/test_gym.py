import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from popgym.envs.repeat_first import RepeatFirstEasy

import langrdp
from benchmarks.gym import frozen_lake, lake_return
from langrdp.gym import AddState, collect, run
from tests.planning.small_systems import learned_as_seen

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 2]),
    spaces.MultiDiscrete([3]),
    spaces.MultiBinary([2, 1]),
    spaces.Box(0, 2, (1,), np.uint8),
    spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1)]),
    spaces.Dict(z=spaces.Discrete(2), a=spaces.Tuple([spaces.Discrete(2)])),
]


class Copy(gymnasium.Env):
    """Pays for an action that equals the observation, and insists on the space's own types."""

    def __init__(self, space):
        self.action_space = self.observation_space = space

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, {}

    def step(self, action):
        assert self.action_space.contains(action)
        assert type(action) is type(self.shown)
        return self.shown, float(repr(action) == repr(self.shown)), True, False, {}


def through_files(episodes, folder):
    langrdp.write_episodes(episodes, folder / "log.csv")
    learned_as_seen(langrdp.read_episodes(folder / "log.csv")).save(folder / "model.json")
    return langrdp.load(folder / "model.json")


@pytest.fixture(scope="module")
def lake_log():
    return collect(frozen_lake(), 5000)


@pytest.fixture(scope="module")
def lake_policy(lake_log):
    return langrdp.plan(langrdp.learn(lake_log))


@pytest.fixture(scope="module")
def first_card():
    return langrdp.learn(collect(RepeatFirstEasy(), 1000))


def test_frozen_lake_reaches_nine_tenths_of_its_optimum(lake_policy):
    exact = lake_return(lake_policy)
    assert exact >= 0.9 * 0.1991
    result = run(lake_policy, frozen_lake(), 1000)
    assert result.mean == pytest.approx(exact, abs=3 * result.standard_error)


def test_repeat_first_is_solved(first_card):
    assert run(langrdp.plan(first_card), RepeatFirstEasy(), 50, seed=1).mean >= 0.95


def test_the_route_through_files_earns_the_same(lake_log, tmp_path):
    policies = map(langrdp.plan, [learned_as_seen(lake_log), through_files(lake_log, tmp_path)])
    direct, indirect = (run(policy, frozen_lake(), 200).returns for policy in policies)
    assert direct.any()
    assert direct.tolist() == indirect.tolist()


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_actions_go_back_in_the_environments_own_type(space, tmp_path):
    rdp = through_files(collect(Copy(space), 600), tmp_path)
    assert run(langrdp.plan(rdp), Copy(space), 20).mean == 1


class Masked(Copy):
    """It forbids the action that pays."""

    def reset(self, *, seed=None, options=None):
        shown, _ = super().reset(seed=seed)
        return shown, {"action_mask": 1 * (np.arange(3) != shown)}


def test_every_kind_of_policy_keeps_to_a_mask():
    rdp = learned_as_seen(collect(Copy(spaces.Discrete(3)), 200))
    evenly = dict.fromkeys(range(3), 1 / 3)
    for policy in [None, langrdp.plan(rdp), langrdp.explore(rdp), lambda _: evenly]:
        log = collect(Masked(spaces.Discrete(3)), 30, behaviour=policy)
        assert all(step.action != shown for shown, step in log)


def test_a_log_holds_what_happened():
    down = collect(frozen_lake(is_slippery=False), 1, behaviour=lambda cell: 1)
    assert down[0] == [0, (1, 4, 0), (1, 8, 0), (1, 12, 0)]


def test_a_time_limit_is_no_ending(lake_log):
    holes_and_goal = {5, 7, 11, 12, 15}
    fell = [episode[-1].observation in holes_and_goal for episode in lake_log]
    assert lake_log.ended.tolist() == fell
    assert (lake_log.horizon, all(fell)) == (20, False)


def test_the_seed_decides_the_log():
    first, again, other = (list(collect(frozen_lake(), 20, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_an_endless_episode_is_refused_unless_it_is_cut_off(monkeypatch):
    monkeypatch.setattr("langrdp.gym.playing.ENDLESS", 50)
    cliff = gymnasium.make("CliffWalking")
    with pytest.raises(langrdp.LangRDPError, match="max_steps"):
        collect(cliff, 1, behaviour=lambda cell: 0)
    assert collect(cliff, 2, behaviour=lambda cell: 0, max_steps=70).n_steps == 140


def test_an_agent_that_falls_back_says_so():
    firm, slippery = frozen_lake(is_slippery=False), frozen_lake()
    policy = langrdp.plan(langrdp.learn(collect(firm, 1000)))
    assert not run(policy, firm, 5).fell_back.any()
    with pytest.warns(langrdp.LangRDPWarning, match="fell back"):
        assert run(policy, slippery, 20).fell_back.any()
    wrapped = AddState(gymnasium.make("FrozenLake-v1", desc=["FS", "FG"]), policy.rdp)
    assert wrapped.reset()[1]["fell_back"]


@pytest.mark.filterwarnings("ignore:.*unwrapped version", "error:.*WARN.*(obs|space)")
def test_the_wrapper_passes_gymnasiums_checker(lake_policy):
    check_env(AddState(frozen_lake(), lake_policy.rdp), skip_render_check=True)


def test_the_wrappers_state_makes_the_reward_markov(first_card):
    env, rewards = AddState(RepeatFirstEasy(), first_card), {}
    for seed in range(20):
        seen, _ = env.reset(seed=seed)
        for t in range(51):
            key = seen["state"], t % 4
            seen, reward, *_ = env.step(t % 4)
            assert seen in env.observation_space
            assert rewards.setdefault(key, reward) == reward


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda policy: collect(gymnasium.make("Pendulum-v1"), 1), "actions looks continuous"),
        (lambda policy: collect("FrozenLake-v1", 1), "gymnasium.make"),
        (lambda policy: collect(frozen_lake(), 0), "n=0"),
        (lambda policy: run(policy.rdp, frozen_lake()), "langrdp.plan"),
        (lambda policy: run(policy, Copy(spaces.Discrete(2))), "not in the environment's"),
        (lambda policy: AddState(frozen_lake(), policy), "must be a model"),
    ],
)
def test_bad_input_gets_a_clear_error(lake_policy, call, words):
    with pytest.raises(langrdp.LangRDPError, match=words):
        call(lake_policy)
