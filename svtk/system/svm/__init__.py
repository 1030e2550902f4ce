"""The two papers' systems, which train an SVM for each speaker who is enrolled."""
