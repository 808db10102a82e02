"""The tested search: every condition must earn its place within the sites."""
