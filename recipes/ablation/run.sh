#!/usr/bin/env bash
# From the KL-SVM to the recommended system, one technique at a time, and the alternatives that it does without.
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
# shellcheck source=recipes/steps/final.sh
source "$recipes/steps/final.sh"
begin "$@"

by_speaker=(--utt2spk data/train/utt2spk --utt2spk data/train/model2spk)

stage 1 "check and import the corpus"
prepare_data --need-sexes=false

stage 2 "the baselines and the recommended system"
baselines
final_system

stage 3 "the wide front end, with SVMs and cosines"
all_speeds=("${speeds[@]}") final_share=$mu_law_share
speeds=() mu_law_share=0 root_lengths=false
unit_supervectors wide
projected_cosine wide-nap vectors/wide train-nap --config "$conf/ablation-nap.conf" "${by_speaker[@]}" scp:vectors/wide/train.scp
projected_cosine wide-wccn vectors/wide train-wccn --rank 256 "${by_speaker[@]}" scp:vectors/wide/train.scp
projected_cosine wide-one-class vectors/wide train-nap --config "$conf/final-nap.conf" scp:vectors/wide/train.scp
table table vectors/wide/train.scp "" vectors/wide-nap/cohort svtk apply-projection projections/wide-nap.npz 'scp:{part}'
for set in "${test_sets[@]}"; do
  scores "$set" wide-cosine "" svtk score cosine "scp:vectors/wide/$set"{-models,}.scp
  svm_system wide-svm "$set" "vectors/wide/$set-models" vectors/wide/train "vectors/wide/$set" train-svm --config "$conf/svm.conf"
done

stage 4 "adaptive S-norm, with train as the cohort"
for set in "${test_sets[@]}"; do
  models=vectors/wide-nap/projected-$set-models.scp tests=vectors/wide-nap/projected-$set.scp cohort=vectors/wide-nap/cohort.scp
  step "data/$set-z" svtk make-pairs "$models" "$cohort" "data/$set-z/trials"
  step "data/$set-t" svtk make-pairs "$cohort" "$tests" "data/$set-t/trials"
  scores "$set-z" wide-nap "" svtk score cosine "scp:$models" "scp:$cohort"
  scores "$set-t" wide-nap "" svtk score cosine "scp:$cohort" "scp:$tests"
  job "scores/$set/wide-nap-asnorm" svtk normalise-scores --method as --model-cohort "scores/$set-z/wide-nap" \
    --test-cohort "scores/$set-t/wide-nap" "scores/$set/wide-nap" "scores/$set/wide-nap-asnorm"
done

stage 5 "the first branch, as it gains speed-perturbed copies and u-law"
speeds=("${all_speeds[@]}")
branch branch1-speeds branch1
projected_cosine branch1-one-speed vectors/branch1-speeds train-nap --config "$conf/final-nap.conf" scp:vectors/branch1-speeds/train.scp
mu_law_share=$final_share
branch branch1-mu-law branch1

stage 6 "tables, plots and the report"
report ablation
