"""The secure hub: the cleartext hub's answers, computed on shares."""
