"""The experiments, pictures and prose of docs/figures/paper.md."""
