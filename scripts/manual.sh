#!/usr/bin/env bash
# Builds the manual as a site, and fails on any warning. It needs the extra `docs`. Usage: manual.sh [FOLDER]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
site=${1:-$root/site}
python -m sphinx --quiet --fresh-env --fail-on-warning --conf-dir "$root/docs" "$root" "$site"
cp "$site/README.html" "$site/index.html"
