#!/usr/bin/env bash
# Installs svtk and its test oracles into .venv/ and runs the tests. Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"
install_svtk test
cd "$root"
exec python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
