"""The joint steps of data collaboration analysis: on shares, and through a trusted hub."""
