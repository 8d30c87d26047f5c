"""Patterns with their meaning: languages, families, and the tables that kernels run on."""

from langrdp.languages.binding.groups import Group
from langrdp.languages.binding.questions import Questions
from langrdp.languages.families import BoundFamily, Family, family
from langrdp.languages.single import CodedDFA, Language, language, ltl

__all__ = [
    "BoundFamily",
    "CodedDFA",
    "Family",
    "Group",
    "Language",
    "Questions",
    "family",
    "language",
    "ltl",
]
