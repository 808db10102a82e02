"""What only a joint Table 1 needs."""
