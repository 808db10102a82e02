"""The mining job: terms, filling, the search and publishing."""
