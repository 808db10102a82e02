"""What `hushrules init` guesses from a table."""
