"""Data collaboration analysis: all of it that needs no other party."""
