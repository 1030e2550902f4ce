"""The store of enrolled speakers: its SQLite file, identification among them, and what it must not keep."""
