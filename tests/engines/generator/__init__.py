"""Seeded generators of queries."""
