"""Readable fuzzy rules from tables: everything that needs no other party."""

__version__ = "0.1.0"
