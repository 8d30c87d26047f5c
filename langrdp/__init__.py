"""Learn the automaton behind a log of episodes, plan on it, and check its properties."""

from importlib import import_module
from typing import TYPE_CHECKING

from langrdp.core.display import Drawable as _Drawable

if TYPE_CHECKING:
    from langrdp.core.errors import LangRDPError as LangRDPError
    from langrdp.core.errors import LangRDPWarning as LangRDPWarning
    from langrdp.differences.testing import Difference as Difference
    from langrdp.differences.testing import differ as differ
    from langrdp.episodes.episodes import Episodes as Episodes
    from langrdp.export.drawing import draw as draw
    from langrdp.export.explanation import explain as explain
    from langrdp.export.prism import to_prism as to_prism
    from langrdp.export.report import write_report as write_report
    from langrdp.languages.families import Family as Family
    from langrdp.languages.families import family as family
    from langrdp.languages.single import Language as Language
    from langrdp.languages.single import language as language
    from langrdp.languages.single import ltl as ltl
    from langrdp.learning.adact.tests import LanguageTest as LanguageTest
    from langrdp.learning.adact.tests import PrefixTest as PrefixTest
    from langrdp.learning.adact.tests import SketchTest as SketchTest
    from langrdp.learning.learn import adact_h as adact_h
    from langrdp.learning.learn import learn as learn
    from langrdp.learning.mixture.learner import learn_mixture as learn_mixture
    from langrdp.learning.scoring.annotation import annotate as annotate
    from langrdp.learning.scoring.ranking import rank_families as rank_families
    from langrdp.learning.scoring.score import score as score
    from langrdp.learning.words import learn_dfa as learn_dfa
    from langrdp.logs.reading import read_episodes as read_episodes
    from langrdp.logs.sequences.reading import read_sequences as read_sequences
    from langrdp.logs.writing import write_episodes as write_episodes
    from langrdp.machines.loading import load as load
    from langrdp.machines.writing import to_aalpy as to_aalpy
    from langrdp.machines.writing import write_automaton as write_automaton
    from langrdp.metric.distance import distance as distance
    from langrdp.model.mixture import Mixture as Mixture
    from langrdp.model.rdp import RDP as RDP
    from langrdp.planning.evaluation import evaluate as evaluate
    from langrdp.planning.exploration.explorer import explore as explore
    from langrdp.planning.policy import Policy as Policy
    from langrdp.safety.planner import plan as plan
    from langrdp.systems.experiments import ExperimentError as ExperimentError
    from langrdp.systems.experiments import learn_system as learn_system
    from langrdp.verification.checker import verify as verify
    from langrdp.verification.comparison import compare as compare
    from langrdp.verification.verdicts import Verdict as Verdict

# Each name loads on first use: numba, polars and sympy take most of a second apiece.
_HOMES = {
    "Difference": "differences.testing",
    "Episodes": "episodes.episodes",
    "Family": "languages.families",
    "LangRDPError": "core.errors",
    "LangRDPWarning": "core.errors",
    "Language": "languages.single",
    "LanguageTest": "learning.adact.tests",
    "Mixture": "model.mixture",
    "Policy": "planning.policy",
    "PrefixTest": "learning.adact.tests",
    "RDP": "model.rdp",
    "SketchTest": "learning.adact.tests",
    "Verdict": "verification.verdicts",
    "adact_h": "learning.learn",
    "annotate": "learning.scoring.annotation",
    "compare": "verification.comparison",
    "differ": "differences.testing",
    "distance": "metric.distance",
    "draw": "export.drawing",
    "evaluate": "planning.evaluation",
    "explain": "export.explanation",
    "explore": "planning.exploration.explorer",
    "family": "languages.families",
    "language": "languages.single",
    "learn": "learning.learn",
    "learn_dfa": "learning.words",
    "learn_system": "systems.experiments",
    "ExperimentError": "systems.experiments",
    "learn_mixture": "learning.mixture.learner",
    "load": "machines.loading",
    "ltl": "languages.single",
    "plan": "safety.planner",
    "rank_families": "learning.scoring.ranking",
    "read_episodes": "logs.reading",
    "read_sequences": "logs.sequences.reading",
    "score": "learning.scoring.score",
    "to_aalpy": "machines.writing",
    "to_prism": "export.prism",
    "verify": "verification.checker",
    "write_automaton": "machines.writing",
    "write_episodes": "logs.writing",
    "write_report": "export.report",
}
_MODULES = ("envs", "gym", "strategies", "theory")

__all__ = sorted(_HOMES)

_Drawable.painter = lambda value: import_module("langrdp.export.drawing").notebook_svg(value)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"langrdp.{name}")
        if name in _HOMES:
            return getattr(import_module(f"langrdp.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'langrdp' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
