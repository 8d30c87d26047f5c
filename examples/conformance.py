"""Learn a model of a small component, plant a regression, and get the shortest failing test."""

import random

import langrdp
from langrdp.strategies import ConformanceError, check_conformance

ACTIONS = ["right_pin", "wrong_pin", "log_out"]


class Login:
    """Three wrong PINs in a row lock the account. The right one clears the count."""

    def reset(self):
        self.failures = 0
        return "ready"

    def step(self, action):
        if self.failures == 3:
            return "locked", 0
        if action == "log_out":
            return "bye", 0
        self.failures = 0 if action == "right_pin" else self.failures + 1
        return "denied" if self.failures else "welcome", 0


class BrokenLogin(Login):
    """After a refactoring, logging out clears the count too."""

    def step(self, action):
        if action == "log_out" and self.failures < 3:
            self.failures = 0
        return super().step(action)


def record(system, n=20_000, steps=6):
    rng = random.Random(0)
    actions = [rng.choices(ACTIONS, weights=[1, 3, 1], k=steps) for _ in range(n)]
    observations = [[system.reset(), *(system.step(a)[0] for a in row)] for row in actions]
    return langrdp.Episodes.from_arrays(actions, observations, [[0] * steps] * n)


if __name__ == "__main__":
    rdp = langrdp.learn(record(Login()))
    print(rdp)

    check_conformance(rdp, Login())
    print("The component conforms to its own model.")

    try:
        check_conformance(rdp, BrokenLogin())
    except ConformanceError as failure:
        print(f"The regression is caught by {failure.actions}:\n{failure}")
    else:
        raise SystemExit("The regression was missed.")
