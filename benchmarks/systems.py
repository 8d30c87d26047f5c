"""Learn protocol machines from walks and by experiment, for docs/figures/automata.md.

It needs the machines in ../shared.
"""

import random
import warnings
from pathlib import Path

from aalpy.learning_algs import run_GSM
from aalpy.utils import load_automaton_from_file

import langrdp
from benchmarks.measure import publish, table

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "machines"
MACHINES = {
    "TLS": "OpenSSL_1.0.2_server_regular",
    "MQTT": "mosquitto__two_client_will_retain",
    "Bluetooth": "CYW43455",
}
SEEDS, WALKS, STEPS, NEW_WALKS, BUDGETS = range(3), (200, 2_000), 15, 1_000, (20_000, 100_000)


class System:
    def __init__(self, path):
        self.machine = load_automaton_from_file(path, "mealy")
        self.inputs = {action.strip(): action for action in self.machine.get_input_alphabet()}

    def reset(self):
        self.machine.reset_to_initial()

    def step(self, action):
        return str(self.machine.step(self.inputs[action])).strip(), 0

    def walks(self, n, seed):
        rng, found = random.Random(seed), []
        for _ in range(n):
            self.reset()
            found.append([(a, self.step(a)[0]) for a in rng.choices(sorted(self.inputs), k=STEPS)])
        return found


def ours_foretells(rdp, walk):
    state = rdp.start()
    for action, output in walk:
        if (
            not (chances := rdp.predict(state, action))
            or max(chances, key=chances.get)[0] != output
        ):
            return False
        state = rdp.step(state, action, output)
    return True


def theirs_foretells(machine, walk):
    state = machine.initial_state
    for action, output in walk:
        if state.output_fun.get(action) != output:
            return False
        state = state.transitions[action]
    return True


def from_walks(system, n):
    new, shares = system.walks(NEW_WALKS, "new"), []
    for seed in SEEDS:
        walks = system.walks(n, seed)
        rdp = langrdp.learn(langrdp.read_sequences(walks))
        machine = run_GSM(walks, output_behavior="mealy", data_format="io_traces")
        rights = [(ours_foretells(rdp, walk), theirs_foretells(machine, walk)) for walk in new]
        shares.append([sum(each) / NEW_WALKS for each in zip(*rights, strict=True)])
    return [f"{min(each):.1%} to {max(each):.1%}" for each in zip(*shares, strict=True)]


def by_experiment(system, truth, steps):
    found = (langrdp.learn_system(system, system.inputs, steps=steps, seed=seed) for seed in SEEDS)
    same = sum(bool(langrdp.compare(rdp, truth, tolerance=0, horizon=30)) for rdp in found)
    return f"{same} of {len(SEEDS)}"


def main():
    warnings.simplefilter("ignore", langrdp.LangRDPWarning)
    passive, active = [], []
    for name, stem in MACHINES.items():
        system, truth = System(path := FOLDER / f"{stem}.dot"), langrdp.load(path)
        passive += [[name, f"{n:,}", *from_walks(system, n)] for n in WALKS]
        results = (by_experiment(system, truth, steps) for steps in BUDGETS)
        active.append([name, str(truth.n_states - 1), *results])
    text = f"""\
# Protocols, from walks and by experiment

`make systems` measures this on three of AALpy's Mealy machines, which were used in development.
The first table gives the share of new walks whose every output is predicted, as a range over
{len(SEEDS)} logs of random walks of {STEPS} steps. AALpy's learner is its `run_GSM`.

{table(["machine", "walks", "`learn`", "AALpy"], passive)}

The second counts the runs in which `learn_system` returns the very machine, by its budget of
steps. It drives AALpy's L#, so it is no better than AALpy at this.

{table(["machine", "states", *(f"{steps:,} steps" for steps in BUDGETS)], active)}
"""
    publish("automata", text)


if __name__ == "__main__":
    main()
