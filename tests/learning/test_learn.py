"""The default learner, on worlds whose answers are known."""

import numpy as np
import pytest

import langrdp
from langrdp import envs
from tests.core.logs import echo_log, path_of

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")


@pytest.mark.parametrize(
    ("name", "episodes"),
    [
        ("parity", 100),
        ("random_rdp", 3_000),
        ("random_maze", 1_000),
        ("delayed_cue", 300),
        ("key_door", 3_000),
    ],
)
def test_worlds_beyond_the_scoreboard(name, episodes):
    world = envs.make(name)
    policy = langrdp.plan(langrdp.learn(world.sample(episodes, seed=7)))
    assert world.evaluate(policy) >= 0.95 * world.optimal_return()
    assert policy.rdp.evidence.log_loss.history_matters


def logging_policies(rng, shape):
    drift = np.linspace(0.1, 0.9, shape[1])
    yield "uniform", rng.integers(2, size=shape)
    yield "drifting", rng.random(shape) < drift
    yield "sticky", np.cumsum(rng.random(shape) < 0.15, axis=1) % 2
    yield "personal", rng.random(shape) < rng.choice([0.1, 0.9], (shape[0], 1))


def test_a_logging_policy_invents_no_memory():
    rng, shape = np.random.default_rng(0), (2_000, 12)
    for name, actions in logging_policies(rng, shape):
        seen = rng.integers(3, size=(shape[0], shape[1] + 1))
        rewards = rng.random(shape) < np.where(actions, 0.7, 0.4)
        rdp = langrdp.learn(langrdp.Episodes.from_arrays(actions.astype(int), seen, rewards))
        assert (name, rdp.n_states) == (name, 2)
        assert rdp.evidence.log_loss.finding.startswith("No memory was found")


def test_a_markov_log_needs_only_its_last_observation():
    rng = np.random.default_rng(0)
    seen = np.cumsum(rng.random((1_000, 11)) < 0.2, axis=1) % 3
    log = langrdp.Episodes.from_arrays(rng.integers(2, size=(1_000, 10)), seen, seen[:, 1:] == 0)
    loss = langrdp.learn(log).evidence.log_loss
    assert loss.finding == "No memory was found beyond the last observation."
    assert loss.model == pytest.approx(loss.last_observation, abs=0.01)


def test_one_long_episode():
    log = echo_log(1, 3_000, seed=0)
    rdp = langrdp.learn(log)
    assert (rdp.shape, rdp.n_states) == ("cyclic", 3)
    loss = rdp.evidence.log_loss
    entropy = -0.95 * np.log(0.95) - 0.05 * np.log(0.05)
    assert loss.model == pytest.approx(entropy, abs=0.06)
    assert loss.memoryless == pytest.approx(np.log(2), abs=0.01)
    assert "later steps" in rdp.evidence.reason


def test_a_world_that_changes_with_time_gets_a_clock():
    rng = np.random.default_rng(0)
    actions, good = rng.integers(2, size=(3_000, 12)), rng.integers(2, size=12)
    rewards = rng.random(actions.shape) < np.where(actions == good, rng.uniform(0.6, 1, 12), 0.2)
    rdp = langrdp.learn(langrdp.Episodes.from_arrays(actions, np.zeros((3_000, 13)), rewards))
    agent = langrdp.plan(rdp).agent()
    agent.reset(0)
    for action in good:
        assert agent.act() == action
        agent.observe(0)


def churn_log(fed_up_after):
    """Users leave at random, and at once after so many adverts in a row."""
    rng = np.random.default_rng(0)
    adverts = rng.integers(2, size=(3_000, 40))
    in_a_row = np.zeros_like(adverts)
    for t in range(40):
        in_a_row[:, t] = adverts[:, t] * (1 + in_a_row[:, t - 1])
    leaves = (in_a_row >= fed_up_after) | (rng.random(adverts.shape) < 0.1)
    lengths = np.where(leaves.any(1), leaves.argmax(1) + 1, 40)
    seen = np.zeros((3_000, 41))
    return langrdp.Episodes.from_arrays(adverts, seen, 1.0 + adverts, lengths=lengths, horizon=40)


def test_memory_that_shows_only_in_endings():
    rdp = langrdp.learn(churn_log(fed_up_after=3))
    assert rdp.evidence.log_loss.finding.startswith("History matters for when episodes end")
    states = path_of(rdp, [0, *[(1, 0, 2)] * 3])
    assert [rdp.end_probability(q) for q in states[1:]] == pytest.approx([0.1, 0.1, 1], abs=0.02)


def test_random_endings_are_no_memory():
    rdp = langrdp.learn(churn_log(fed_up_after=99))
    assert (rdp.n_states, rdp.evidence.log_loss.history_matters) == (2, False)


@pytest.mark.parametrize(
    "family", ['{ ... ["north" O/4] }', '{ ask(... ["north" O/R], { [A O/r] for r in R }) }']
)
def test_a_users_family_joins_the_questions(family):
    world = envs.make("tmaze", length=12)
    rdp = langrdp.learn(world.sample(200), family=family)
    assert world.evaluate(langrdp.plan(rdp)) == 4


def test_a_users_question_tells_states_apart_where_the_default_ones_cannot():
    """Which side pays is the cue if four tosses have an even number of heads."""
    tosses = np.random.default_rng(0).integers(2, size=(3_000, 5)).tolist()
    log = langrdp.read_episodes(
        [
            [f"cue{cue}", *(("toss", coin, 0) for coin in coins), ("ask", "end", paid)]
            for cue, *coins in tosses
            for paid in [(cue + sum(coins)) % 2]
        ]
    )
    family = '{ ask(["toss" "0"/R]{4} ["ask" O/R], { [A O/r] for r in R }) }'

    def is_certain(rdp):
        first, second = rdp.start("cue0"), rdp.start("cue1")
        separator = rdp.memory.separator(first)
        return bool(separator) and separator.neighbour == second and separator.there[0] == 0

    assert is_certain(langrdp.learn(log, family=family))
    assert not is_certain(langrdp.learn(log))


def test_a_family_is_checked_against_the_log():
    with pytest.raises(langrdp.LangRDPError, match="Did you mean"):
        langrdp.learn(envs.make("tmaze").sample(50), family='{ ["nroth" O/R] }')


def test_a_test_gives_the_papers_model_with_evidence():
    log = envs.make("tmaze").sample(1_000)
    rdp = langrdp.learn(log, test=langrdp.LanguageTest())
    assert rdp.to_dfa().transitions == langrdp.adact_h(log).to_dfa().transitions
    assert rdp.evidence.log_loss.history_matters
    with pytest.raises(langrdp.LangRDPError, match="not both"):
        langrdp.learn(log, family="G1", test=langrdp.PrefixTest())


def dilemma(shared, **options):
    return langrdp.read_episodes(
        shared / "data" / "prisoners_dilemma.csv",
        episode=["id", "game"],
        step="period",
        action="choice",
        observation="other.choice",
        reward="payoff",
        **options,
    )


@pytest.mark.parametrize("learner", [langrdp.learn, langrdp.adact_h])
def test_the_dilemma_tells_cooperation_from_defection(shared, learner):
    rdp = learner(dilemma(shared))
    after = {move: rdp.step(rdp.start(), move, move) for move in "cd"}
    goodwill = {
        move: sum(p for (other, _), p in rdp.predict(q, move).items() if other == "c")
        for move, q in after.items()
    }
    assert goodwill["c"] > 0.9
    assert goodwill["d"] < 0.2


def test_the_dilemmas_best_treatment_opens_with_cooperation(shared):
    policy = langrdp.plan(langrdp.learn(dilemma(shared, where={"treatment": "D75R48"})))
    assert policy.action(policy.rdp.start(), 0) == "c"
    assert policy.value <= 200
