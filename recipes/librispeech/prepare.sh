#!/usr/bin/env bash
# Builds the LibriSRE corpus. Usage: prepare.sh [--from LIBRISPEECH] [--url MIRROR] OUT
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
find_svtk
exec svtk prepare-librispeech "$@"
