#!/usr/bin/env bash
# The recommended system, beside the GMM-UBM and KL-SVM baselines. ../steps/running.sh explains step, job and parallel.
# shellcheck disable=SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
# shellcheck source=recipes/steps/supervectors.sh
source "$recipes/steps/supervectors.sh"
option no-baselines false "leave out stage 2, and the baselines' rows of the report"
begin "$@"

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
find_branches
packed=()
for branch in "${branches[@]}"; do
  branch_features $branch $branch --config $conf/supervectors-mu-law.conf
  train_ubm feats/$branch/train.scp ubm/$branch
  unit_supervectors $branch
  speed_copies $branch $branch
  job projections/$branch svtk train-nap --config $conf/final-nap.conf "${training_vectors[@]}" projections/$branch.npz
  projected_cosines $branch vectors/$branch
  packed+=(--branch "ubm/$branch/final.npz" "projections/$branch.npz")
done
combine=(fuse)
if has_key dev; then
  job calibration svtk train-calibration --config $conf/final-calibration.conf \
    --output calibration.npz data/dev/trials "${branches[@]/#/scores/dev/}"
  combine=(apply-calibration calibration.npz)
  packed+=(--calibration calibration.npz)
fi
for set in "${test_sets[@]}"; do
  step scores/$set/final svtk "${combine[@]}" --output scores/$set/final "${branches[@]/#/scores/$set/}"
done
step system svtk pack-system "${packed[@]}" system

stage 4 "tables, plots and the report"
report sre $layout
printf 'System: %s/system (for svtk verify)\n' "$exp"
