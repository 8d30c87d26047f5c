"""A world whose states no X(i, 1) tells apart, and a one-line family that does."""

import langrdp
from langrdp import theory

# The heads still to come are even, and so were all of them.
PARITY = '{ [A "tails"/R]* ([A "heads"/R] [A "tails"/R]*){2}* ["even" O/1] }'
FAMILIES = {"X(1, 1)": "X(1, 1)", "X(2, 1)": "X(2, 1)", "X(3, 1)": "X(3, 1)", "parity": PARITY}

world = langrdp.envs.make("parity")
episodes = world.sample(5_000, seed=0)

print("family     mu0  states  return")
for name, family in FAMILIES.items():
    rdp = langrdp.adact_h(episodes, test=langrdp.LanguageTest(family))
    mu0, earned = theory.distinguishability(world, family), world.evaluate(langrdp.plan(rdp))
    print(f"{name:8} {mu0:5.2f} {rdp.n_states:7} {earned:7.2f}")
