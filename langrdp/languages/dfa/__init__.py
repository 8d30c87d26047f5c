"""Second stage: a language's minimal DFA, over the classes of step that it tells apart."""
