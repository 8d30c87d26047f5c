"""The small memories of a factored chooser, in the terms of the log and not of its recoding."""

from dataclasses import replace

from langrdp.model.chooser.chooser import Chooser
from langrdp.model.chooser.reader import Reader
from langrdp.model.chooser.recoding import Recoding
from langrdp.model.factored.outline import Asked, Outline
from langrdp.model.factored.predictor import FactoredPredictor
from langrdp.patterns.memories import First, Lag, MemoryTerm
from langrdp.patterns.terms import Column


def outline_of_choices(chooser: Chooser) -> Outline | None:
    """None unless the chooser is factored."""
    reader = chooser.machine
    if not (isinstance(reader, Reader) and isinstance(reader.inner, FactoredPredictor)):
        return None
    outline = reader.inner.outline
    logged = {term: _as_logged(term, reader.recoding) for term in outline.memories}
    choices = [column.name for column in reader.recoding.alphabet.schema.observations.columns]
    dependencies = {
        name: [Asked(term and logged.get(term, term), c) for term, c in outline.dependencies[name]]
        for name in choices
    }
    return replace(
        outline, memories=list(logged.values()), dependencies=dependencies, irrelevant=[]
    )


def _as_logged(term: MemoryTerm, recoding: Recoding) -> MemoryTerm:
    """A register of a cue's column, as one of the log's. A cue is itself a step behind."""
    if not isinstance(term, Lag | First):
        return term
    names = dict(zip(recoding.alphabet.action_names or (), recoding.names, strict=False))
    name = term.column.name if isinstance(term.column, Column) else term.column
    if not isinstance(name, str) or name not in names:
        return term
    if isinstance(term, Lag):
        return Lag(names[name], term.k + 1)
    return First(names[name], term.pattern)
