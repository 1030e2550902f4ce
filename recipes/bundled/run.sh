#!/usr/bin/env bash
# Rebuilds the system that svtk ships. CORPUS holds LibriSpeech/, speechocean762/ and esc10/: see docs/bundled.md.
# shellcheck disable=SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
begin "$@"

stage 1 "list the speech, and copy the noises"
step lists svtk prepare-bundled-data "$corpus" data

stage 2 "train on 534 speakers"
step uncalibrated-system \
  svtk train-system --design $conf/final.toml --set augmentation.noise-folder=data/noise data/train uncalibrated-system

stage 3 "calibrate on 40 others"
step system \
  svtk calibrate-system --config $conf/bundled-calibration.conf --noise-folder data/noise --system uncalibrated-system \
  --trial-scores conditions.tsv data/dev system
printf 'System: %s/system\n' "$exp"
