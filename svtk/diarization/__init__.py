"""Who speaks when: from the vectors of short stretches of speech to their speakers."""
