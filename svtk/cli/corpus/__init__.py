"""Commands: corpora and lists."""

HEADING = "Corpora and lists"
STAGES = {
    "lists": "import-lists validate-corpus import-corpus split-speakers subset-data export-data make-pairs",
    "builders": "make-synthetic-corpus prepare-librispeech",
}
