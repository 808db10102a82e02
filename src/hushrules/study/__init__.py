"""The study that all parties hold alike, and a table and its terms as the study sees them."""
