"""A joint command from its options to its exit: session, launcher and saving."""
