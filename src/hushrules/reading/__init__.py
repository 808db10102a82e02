"""Reading a site's table as the study describes it."""
