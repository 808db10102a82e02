"""The `hushrules` command and the Python API."""
