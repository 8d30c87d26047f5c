"""One property of the T-maze: it fails for some policy, and holds for the planned one."""

import langrdp

NO_LOSS = "never([A O/<0])"

rdp = langrdp.learn(langrdp.envs.make("tmaze").sample(1000, seed=0))
policy = langrdp.plan(rdp)

print(langrdp.verify(rdp, NO_LOSS), end="\n\n")
print(langrdp.verify(rdp, NO_LOSS, policy=policy), end="\n\n")

# The same log is too small to vouch for 999 episodes in 1,000.
print(langrdp.verify(rdp, NO_LOSS, policy=policy, confidence=0.999))
