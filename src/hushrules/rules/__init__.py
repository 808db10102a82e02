"""Rules and results: storing, wording, comparing and applying them."""
