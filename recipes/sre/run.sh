#!/usr/bin/env bash
# The recommended system, beside the GMM-UBM and KL-SVM baselines. ../steps/running.sh explains step, job and parallel.
# shellcheck disable=SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
option design final "the system to train: conf/X.toml (default: final)"
option no-baselines false "leave out stage 2, and the baselines' rows of the report"
begin "$@"
[[ $design =~ ^[[:alnum:]_-]+$ && -f $conf/$design.toml ]] || die "--design $design: expected NAME of a conf/NAME.toml"

stage 1 "check and import the corpus"
prepare_data --need-sexes=false

stage 2 "the baselines: GMM-UBM and KL-SVM"
layout=report-final.toml
if ! $no_baselines; then
  extract_features taylor --config $conf/taylor.conf
  train_ubm feats/taylor/train.scp ubm/taylor
  for set in "${test_sets[@]}"; do
    gmm_ubm gmm-ubm $set ubm/taylor/final.npz feats/taylor/$set.scp
  done
  kl_svm ubm/taylor/final.npz feats/taylor
  layout=report.toml
fi

stage 3 "the recommended system, calibrated on dev"
if has_key dev; then
  step uncalibrated-system \
    svtk train-system $allow_commands --design $conf/$design.toml data/train uncalibrated-system
  step system \
    svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf --system uncalibrated-system \
    --trial-scores conditions.tsv data/dev system
else
  step system svtk train-system $allow_commands --design $conf/$design.toml data/train system
fi
for set in "${test_sets[@]}"; do
  step scores/$set/final \
    svtk apply-system $allow_commands --config $conf/apply-system.conf --system system data/$set scores/$set/final
done

stage 4 "tables, plots and the report"
report sre $layout
printf 'System: %s/system\n' "$exp"
