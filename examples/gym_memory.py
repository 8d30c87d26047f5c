"""Give a Markov learner a memory: Q-learning on a game that it cannot win without one."""

import gymnasium
import numpy as np

import langrdp
from langrdp.gym import AddState, collect, run

BLANK, LENGTH = 2, 4


class Recall(gymnasium.Env):
    """Shows a cue and then blanks, and pays for naming the cue at the last step."""

    def __init__(self):
        self.action_space = gymnasium.spaces.Discrete(2)
        self.observation_space = gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.t = int(self.np_random.integers(2)), 0
        return self.cue, {}

    def step(self, action):
        self.t += 1
        last = self.t == LENGTH
        return BLANK, float(last and action == self.cue), last, False, {}


def q_learning(env, key, episodes=1000):
    """The mean return of the last 200 episodes, which are greedy, for a table indexed by `key`."""
    rng, returns = np.random.default_rng(0), []
    q = np.zeros((env.observation_space[key].n, env.action_space.n))
    for episode in range(episodes):
        (seen, _), done = env.reset(seed=episode + 1), False
        while not done:
            here = q[seen[key]]
            action = rng.integers(len(here)) if episode < episodes - 200 else here.argmax()
            seen, reward, done, _, _ = env.step(action)
            here[action] += 0.1 * (reward + (not done) * q[seen[key]].max() - here[action])
        returns.append(reward)
    return np.mean(returns[-200:])


rdp = langrdp.learn(collect(Recall(), 500))
print(rdp)
print("The planned policy:", run(langrdp.plan(rdp), Recall()))
for key in "observation", "state":
    print(f"Q-learning on the {key}: {q_learning(AddState(Recall(), rdp), key):.2f}")
