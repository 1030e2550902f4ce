"""Commands: files."""

HEADING = "Files"
STAGES = {
    "tables": "copy-table",
    "indexes": "merge-scp",
    "describe": "describe",
}
