"""What only a joint mining run needs."""
