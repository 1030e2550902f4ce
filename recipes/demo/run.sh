#!/usr/bin/env bash
# recipes/sre on CORPUS, or on synthetic voices. Usage: run.sh EXP [CORPUS]
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
[[ $# == [12] && $1 != -* ]] || die "usage: $0 EXP [CORPUS]"
find_svtk

(($# == 1)) || exec bash "$recipes/sre/run.sh" -- "$2" "$1"

claim "$1" corpus
[[ -f $1/corpus/lists/eval.key ]] || svtk make-synthetic-corpus "$1/corpus"
export SVTK_REPORT_NOTE="These voices are synthetic: the figures show that svtk runs, and mean nothing about real speech."
exec bash "$recipes/sre/run.sh" --design demo --set calibrate-system.channels=12 -- "$1/corpus" "$1"
