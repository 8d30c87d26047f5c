"""Worlds from files in Cassandra's .POMDP format."""
