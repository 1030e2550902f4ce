#!/usr/bin/env bash
# From the KL-SVM to a cosine of projected supervectors, one technique at a time, and the alternatives that it does
# without. ../steps/running.sh explains step, job, parallel and the words in braces.
# shellcheck disable=SC1083,SC2086
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
# shellcheck source=recipes/steps/supervectors.sh
source "$recipes/steps/supervectors.sh"
# shellcheck source=recipes/ablation/factors.sh
source "$recipes/ablation/factors.sh"
begin "$@"

stage 1 "check and import the corpus"
prepare_data --need-sexes=false

stage 2 "the baselines, with ISV and JFA"
extract_features taylor --config $conf/taylor.conf
train_ubm feats/taylor/train.scp ubm/taylor
for set in "${test_sets[@]}"; do
  gmm_ubm gmm-ubm $set ubm/taylor/final.npz feats/taylor/$set.scp
done
kl_svm ubm/taylor/final.npz feats/taylor
isv_and_jfa ubm/taylor/final.npz feats/taylor

stage 3 "the wide front end, with SVMs and cosines"
extract_features wide --config $conf/wide.conf
train_ubm feats/wide/train.scp ubm/wide
unit_supervectors wide wide false
by_speaker=(--utt2spk data/train/utt2spk --utt2spk data/train/model2spk)
job projections/wide-nap \
  svtk train-nap --config $conf/ablation-nap.conf "${by_speaker[@]}" scp:vectors/wide/train.scp projections/wide-nap.npz
job projections/wide-wccn \
  svtk train-wccn --config $conf/ablation-wccn.conf "${by_speaker[@]}" scp:vectors/wide/train.scp projections/wide-wccn.npz
job projections/wide-one-class \
  svtk train-nap --config $conf/final-nap.conf scp:vectors/wide/train.scp projections/wide-one-class.npz
for system in wide-nap wide-wccn wide-one-class; do
  projected_cosines $system vectors/wide
done
cohort=vectors/wide-nap/cohort.scp
parallel vectors/wide-nap/cohort --split-table vectors/wide/train.scp \
  svtk apply-projection projections/wide-nap.npz scp:{part} {table}
for set in "${test_sets[@]}"; do
  models=vectors/wide/$set-models.scp tests=vectors/wide/$set.scp
  parallel scores/$set/wide-cosine --split-trials data/$set/trials \
    svtk score cosine scp:$models scp:$tests {part} {scores}
  parallel svm/$set/wide-svm --split-table $models \
    svtk train-svm --config $conf/svm.conf --only {part} scp:$models scp:vectors/wide/train.scp {svms}
  parallel scores/$set/wide-svm --split-trials data/$set/trials \
    svtk score svm svm/$set/wide-svm.npz scp:$tests {part} {scores}
done

stage 4 "adaptive S-norm, with train as the cohort"
for set in "${test_sets[@]}"; do
  models=vectors/wide-nap/projected-$set-models.scp tests=vectors/wide-nap/projected-$set.scp
  step data/$set-z svtk make-pairs $models $cohort data/$set-z/trials
  step data/$set-t svtk make-pairs $cohort $tests data/$set-t/trials
  parallel scores/$set-z/wide-nap --split-trials data/$set-z/trials \
    svtk score cosine scp:$models scp:$cohort {part} {scores}
  parallel scores/$set-t/wide-nap --split-trials data/$set-t/trials \
    svtk score cosine scp:$cohort scp:$tests {part} {scores}
  job scores/$set/wide-nap-asnorm \
    svtk normalise-scores --config $conf/ablation-asnorm.conf --model-cohort scores/$set-z/wide-nap \
    --test-cohort scores/$set-t/wide-nap scores/$set/wide-nap scores/$set/wide-nap-asnorm
done

stage 5 "a front end for the whole band, with speed-perturbed copies, u-law and root lengths"
# Each row is a name, the front end that it shares, and whether it has root lengths.
for row in "branch1-speeds branch1-speeds false" "branch1-mu-law branch1 false" "branch1 branch1 true"; do
  read -r name feats roots <<<"$row"
  mu_law=
  [[ $name != *-speeds ]] || mu_law=--mu-law-share=0
  if [[ $roots == false ]]; then
    branch_features $feats --config $conf/supervectors-mu-law.conf $mu_law
    train_ubm feats/$feats/train.scp ubm/$feats
  fi
  unit_supervectors $name $feats $roots
  speed_copies $name $feats $roots $mu_law
  job projections/$name svtk train-nap --config $conf/final-nap.conf "${training_vectors[@]}" projections/$name.npz
  projected_cosines $name vectors/$name
done
job projections/branch1-one-speed \
  svtk train-nap --config $conf/final-nap.conf scp:vectors/branch1-speeds/train.scp projections/branch1-one-speed.npz
projected_cosines branch1-one-speed vectors/branch1-speeds

stage 6 "tables, plots and the report"
report ablation
