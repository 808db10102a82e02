"""Turning a column's cells into numbers or category codes."""
