#!/usr/bin/env bash
# The recommended system, beside the GMM-UBM and KL-SVM baselines, and with --model another network in it.
# ../steps/running.sh explains step, job and parallel.
# shellcheck disable=SC2046,SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
option design final "the system to train: conf/X.toml (default: final)"
option no-baselines false "leave out stage 2, and the baselines' rows of the report"
option no-network false "leave out the shipped network, where the rules allow no training data but train"
option summed false "eval's tests hold several voices, and a target is anyone who speaks in one"
option model "" "a network's ONNX file or hf:OWNER/NAME/FILE, to take the place of the shipped one"
option model-kind "" "whose it is, if the file does not say: wespeaker or 3d-speaker"
begin "$@"
[[ -n $model || -z $model_kind ]] || die "--model-kind needs --model"
[[ $model == /* || $model == hf:* || -z $model ]] || model=$origin/$model
network=(--model "$model" ${model_kind:+--model-kind "$model_kind"})
shipped=
if $no_network || [[ -n $model ]]; then shipped=--set=network=; fi
[[ $design =~ ^[[:alnum:]_-]+$ && -f $conf/$design.toml ]] || die "--design $design: expected NAME of a conf/NAME.toml"

# The options of apply-system for a set. Dev's tests calibrate the system, so each must hold one speaker.
applying() {
  printf '%s ' $allow_commands --config $conf/apply-system.conf
  if $summed && [[ $1 == eval ]]; then printf '%s' --summed; fi
}

stage 1 "check and import the corpus"
[[ -z $model ]] || step check-network svtk check-network "${network[@]}"
prepare_data --need-sexes=false
# Stage 3 would refuse a dev set of too few speakers only after all the training.
if has_key dev && ((last_stage >= 3)); then svtk calibrate-system --check data/dev system; fi

stage 2 "the baselines: GMM-UBM and KL-SVM"
layout=report-final
if ! $no_baselines; then
  extract_features taylor --config $conf/taylor.conf
  train_ubm feats/taylor/train.scp ubm/taylor
  for set in "${test_sets[@]}"; do
    gmm_ubm gmm-ubm $set ubm/taylor/final.npz feats/taylor/$set.scp
  done
  kl_svm ubm/taylor/final.npz feats/taylor
  layout=report
fi

stage 3 "the recommended system, calibrated on dev"
trained=${model:+classical-}system
! has_key dev || trained=uncalibrated-system
step $trained svtk train-system $allow_commands --design $conf/$design.toml $shipped data/train $trained

if [[ -n $model ]]; then
  # The classical branches alone, for the report. `final` is then those and the network.
  if has_key dev; then
    step classical-system \
      svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf --system $trained \
      data/dev classical-system
  fi
  for set in "${test_sets[@]}"; do
    step scores/$set/classical \
      svtk apply-system $(applying $set) --system classical-system \
      data/$set scores/$set/classical
  done
  fused=system
  ! has_key dev || fused=uncalibrated-network-system
  step $fused \
    svtk make-system $allow_commands --config $conf/add-network.conf "${network[@]}" --system $trained \
    --train data/train --no-calibration $fused
  trained=$fused
fi

if has_key dev; then
  step system \
    svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf --system $trained \
    --trial-scores conditions.tsv data/dev system
fi
for set in "${test_sets[@]}"; do
  step scores/$set/final \
    svtk apply-system $(applying $set) --system system \
    ${model:+--network-scores scores/$set/network} data/$set scores/$set/final
done

stage 4 "tables, plots and the report"
report sre $layout${model:+-network}.toml
printf 'System: %s/system\n' "$exp"
