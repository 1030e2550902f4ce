"""What the stages on corpora and lists do."""
