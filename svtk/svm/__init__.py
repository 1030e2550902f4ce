"""Support vector machines, plain and fuzzy."""
