"""Training the speaker network and the speech detector, with torch."""
