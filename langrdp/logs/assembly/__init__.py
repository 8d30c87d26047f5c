"""From rows, in any order and layout, to whole episodes."""
