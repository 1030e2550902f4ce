#!/usr/bin/env bash
# The GMM kernel by Taylor series: the paper's Tables 1-3 and Figure 2.
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
begin "$@"

ubm=ubm/taylor/final.npz
orders=(svtk taylor-orders --config "$conf/taylor-orders.conf" "$ubm")
train=(svtk train-svm --config "$conf/taylor-svm.conf")

# score_orders NAME SET COMMAND...: writes scores/SET/NAME-0 to NAME-3.
score_orders() {
  local order merge=()
  for order in 0 1 2 3; do
    merge+=('&&' svtk merge-scores --output "scores/$2/$1-$order" "data/$2/trials" "{out}.$order")
  done
  jobs_over pairs-by-test "data/$2/trials" "feats/taylor/$2.scp" "scores/$2/$1" "${@:3}" \
    '|' svtk score svm "svm/$2/$1.npz" ark:- '{part}' '{out}.{order}' ::: "${merge[@]:1}"
}

# at_model_means NAME SET IMPOSTORS: every pair has its own vectors, so all but the targets' stay in pipes.
at_model_means() {
  local name=$1 set=$2 means=scp:means/$2/gmm-ubm.scp feats=scp:feats/taylor/$2.scp
  table pairs-by-model "pairs/$set/targets" "" "vectors/$name/$set-models" \
    "${orders[@]}" --spk2utt "data/$set/spk2utt" "$means" "$feats" '{part}'
  svms pairs-by-model "$3" "svm/$set/$name" \
    "${orders[@]}" --spk2utt data/train/spk2utt "$means" scp:feats/taylor/train.scp '{part}' ark:- \
    '|' "${train[@]}" --only '{part}' "scp:vectors/$name/$set-models.scp" ark:-
  score_orders "$name" "$set" "${orders[@]}" "$means" "$feats" '{part}' ark:-
}

# models_at_ubm_means SET: one vector for each model, whoever is claimed.
models_at_ubm_means() {
  table pairs-by-test "pairs/$1/targets" "" "vectors/at-ubm/$1-models" \
    "${orders[@]}" --at ubm --spk2utt "data/$1/spk2utt" ark:unused "scp:feats/taylor/$1.scp" '{part}'
}

# fuse SET SYSTEM WEIGHTS INPUT...
fuse() {
  local inputs=("${@:4}")
  step "scores/$1/$2" svtk fuse --config "$conf/taylor-fuse-$3.conf" --output "scores/$1/$2" "${inputs[@]/#/scores/$1/}"
}

stage 1 "check and import the corpus, and choose impostors"
prepare_data --need-sexes
for set in train "${test_sets[@]}"; do
  step "pairs/$set/targets" svtk make-pairs --same-id "data/$set/spk2utt" "data/$set/spk2utt" "pairs/$set/targets"
done
for set in "${test_sets[@]}"; do
  step "pairs/$set/same-sex" svtk make-pairs --config "$conf/taylor-impostors.conf" --same-sex \
    "data/$set/spk2gender" data/train/spk2gender "pairs/$set/same-sex"
  step "pairs/$set/all" svtk make-pairs --config "$conf/taylor-tuned-impostors.conf" \
    "data/$set/spk2utt" data/train/spk2utt "pairs/$set/all"
done

stage 2 "the baselines: GMM-UBM and KL-SVM"
baselines
for set in "${test_sets[@]}"; do
  svm_system kl-svm-same-sex "$set" "vectors/kl/$set-models" vectors/kl/train "vectors/kl/$set" \
    train-svm --config "$conf/svm.conf" --impostors "pairs/$set/same-sex"
done

stage 3 "the paper's system: an SVM for each order, and their fusion"
for set in "${test_sets[@]}"; do
  at_model_means taylor "$set" "pairs/$set/same-sex"
  fuse "$set" taylor-01 01 taylor-{0,1}
  fuse "$set" taylor-012 012 taylor-{0,1,2}
  fuse "$set" taylor-0123 0123 taylor-{0,1,2,3}
  fuse "$set" taylor-kl kl taylor-0123 kl-svm-same-sex
done

stage 4 "orders at the UBM's means"
models_at_ubm_means train
for set in "${test_sets[@]}"; do
  models_at_ubm_means "$set"
  svms pairs-by-model "pairs/$set/same-sex" "svm/$set/at-ubm" \
    "${train[@]}" --impostors '{part}' "scp:vectors/at-ubm/$set-models.scp" scp:vectors/at-ubm/train-models.scp
  score_orders at-ubm "$set" "${orders[@]}" --at ubm ark:unused "scp:feats/taylor/$set.scp" '{part}' ark:-
  fuse "$set" at-ubm-0123 0123 at-ubm-{0,1,2,3}
done

stage 5 "the variant tuned on dev: impostors of both sexes"
for set in "${test_sets[@]}"; do
  at_model_means tuned "$set" "pairs/$set/all"
  fuse "$set" tuned-012 012 tuned-{0,1,2}
  fuse "$set" tuned-kl kl tuned-012 kl-svm
done

stage 6 "tables, plots and the report"
report taylor
