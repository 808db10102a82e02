"""The thesis's search."""
