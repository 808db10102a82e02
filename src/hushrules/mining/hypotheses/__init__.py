"""Stated hypotheses: evaluated, not searched for, and reported whatever they show."""
