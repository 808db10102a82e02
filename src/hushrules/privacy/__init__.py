"""What a run may disclose, and the statement that says so."""
