#!/usr/bin/env bash
# Rebuilds all that svtk ships: the speech detector, the speaker network and the system. It needs the extra `train`.
# docs/how-to/rebuild.md says what CORPUS holds.
# shellcheck disable=SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
begin "$@"

stage 1 "list the speech, and copy the noises"
step lists svtk prepare-bundled-data "$corpus" data

stage 2 "the speech detector; the later stages use the installed one"
job detector \
  svtk train-detector --config $conf/bundled-detector.conf data/train data/words data/noise "$corpus/music" detector.onnx

stage 3 "the speaker network, in two rounds; the second has more speakers and more speeds"
job first \
  svtk train-network --config $conf/bundled-network.conf --noise-folder data/noise --weights first.pt data/train first.onnx
job second \
  svtk train-network --config $conf/bundled-network-more.conf --noise-folder data/noise --start-from first.pt \
  data/train-more second.onnx
job speaker svtk quantise-network --noise-folder data/noise second.onnx data/train speaker.onnx

stage 4 "the system's branches"
step uncalibrated-system \
  svtk train-system --design $conf/bundled.toml --set network=speaker.onnx --set augmentation.noise-folder=data/noise \
  data/train uncalibrated-system

stage 5 "the calibration, on other speakers from five corpora"
step system \
  svtk calibrate-system --config $conf/bundled-calibration.conf --noise-folder data/noise --system uncalibrated-system \
  --trial-scores conditions.tsv data/dev/{librispeech,commonvoice,speechocean,commands,an4} system
printf 'System: %s/system\n' "$exp"
