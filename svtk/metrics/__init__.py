"""Error rates, costs and their uncertainty."""
