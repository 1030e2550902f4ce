"""Training a system from its design and a data set, and calibrating it on another."""
