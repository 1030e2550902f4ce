#!/usr/bin/env bash
# Installs svtk into .venv/ and runs recipes/sre on synthetic voices, or on CORPUS. Usage: demo.sh [--exp EXP] [CORPUS]
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"
install_svtk ""
exec svtk demo "$@"
