"""The seam between a learner and its log: queries whose replies add across shards."""
