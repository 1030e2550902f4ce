"""What validation looks for: missing or unusable parts, and leaks between sets."""
