"""Counts of suffixes, as tables that add across shards. The kernels live here."""
