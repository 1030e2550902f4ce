"""Commands for files and tables of any kind."""

HEADING = "Files"
STAGES = {"tables": "copy-table", "merging": "merge-scp", "describe": "describe"}
