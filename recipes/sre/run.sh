#!/usr/bin/env bash
# The recommended system, beside the GMM-UBM and KL-SVM baselines.
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
# shellcheck source=recipes/steps/final.sh
source "$recipes/steps/final.sh"
begin "$@"

stage 1 "check and import the corpus"
prepare_data --need-sexes=false

stage 2 "the baselines: GMM-UBM and KL-SVM"
baselines

stage 3 "the recommended system: projected supervectors, cosines, and their fusion calibrated on dev"
final_system

stage 4 "tables, plots and the report"
report sre
printf 'System: %s/system (for svtk verify)\n' "$exp"
