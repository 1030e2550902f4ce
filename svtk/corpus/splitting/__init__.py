"""Making sets and trials from a folder of recordings that has no lists."""
