"""A site's local sums, and joint statistics that run alike in the clear and on shares."""
