#!/usr/bin/env bash
# The GMM kernel by Taylor series: the paper's Tables 1-3 and Figure 2.
# ../steps/running.sh explains step, job, parallel and the words in braces.
# shellcheck disable=SC1083,SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
option channels 24 "random channels for the last stage's calibration (default: 24)"
takes_features=true
begin "$@"
[[ $channels =~ ^[0-9]+$ ]] || die "--channels: expected a whole number, found '$channels'"

ubm=ubm/taylor/final.npz
orders=(svtk taylor-orders --config "$conf/taylor-orders.conf" --order "0,1,2,3")

# merges_for SET SYSTEM...: sets `merges` to the commands that write each scores/SET/SYSTEM from the jobs' {out}.SYSTEM.
merges_for() {
  local set=$1 system
  merges=()
  for system in "${@:2}"; do
    [[ $system == "$2" ]] || merges+=('&&')
    merges+=(svtk merge-scores --output "scores/$set/$system" "data/$set/trials" "{out}.$system")
  done
}

stage 1 "check and import the corpus, and choose impostors"
prepare_data --need-sexes
for set in train "${test_sets[@]}"; do
  step pairs/$set/targets svtk make-pairs --same-id data/$set/spk2utt data/$set/spk2utt pairs/$set/targets
done
for set in "${test_sets[@]}"; do
  step pairs/$set/same-sex \
    svtk make-pairs --config $conf/taylor-impostors.conf --same-sex data/$set/spk2gender data/train/spk2gender pairs/$set/same-sex
  step pairs/$set/all \
    svtk make-pairs --config $conf/taylor-tuned-impostors.conf data/$set/spk2utt data/train/spk2utt pairs/$set/all
  step pairs/$set/either svtk make-pairs --config $conf/taylor-tuned-impostors.conf --include pairs/$set/same-sex \
    data/$set/spk2utt data/train/spk2utt pairs/$set/either
done

stage 2 "the baselines: GMM-UBM and KL-SVM"
extract_features taylor --config $conf/taylor.conf
train_ubm feats/taylor/train.scp ubm/taylor
for set in "${test_sets[@]}"; do
  gmm_ubm gmm-ubm $set $ubm feats/taylor/$set.scp
done
kl_svm $ubm feats/taylor
for set in "${test_sets[@]}"; do
  parallel svm/$set/kl-svm-same-sex --split-table vectors/kl/$set-models.scp \
    svtk train-svm --config $conf/svm.conf --impostors pairs/$set/same-sex --only {part} \
    scp:vectors/kl/$set-models.scp scp:vectors/kl/train.scp {svms}
  parallel scores/$set/kl-svm-same-sex --split-trials data/$set/trials \
    svtk score svm svm/$set/kl-svm-same-sex.npz scp:vectors/kl/$set.scp {part} {scores}
done

stage 3 "the paper's system: an SVM for each order, and their fusion"
# Every pair has its own vectors, so all but the targets' stay in pipes. They are most of the recipe's work, and stage 5's
# variant needs the same ones, so its SVMs are trained and scored here too.
for set in "${test_sets[@]}"; do
  means=means/$set/gmm-ubm.scp feats=feats/taylor/$set.scp out=scores/$set/taylor
  parallel vectors/taylor/$set-models --split-pairs pairs/$set/targets \
    "${orders[@]}" --spk2utt data/$set/spk2utt $ubm scp:$means scp:$feats {part} {table}
  parallel svm/$set/taylor --split-pairs pairs/$set/either \
    "${orders[@]}" --spk2utt data/train/spk2utt $ubm scp:$means scp:feats/taylor/train.scp {part} ark:- \| \
    svtk train-svm --config $conf/taylor-svm.conf --only {part} --impostors pairs/$set/same-sex \
    --also pairs/$set/all {out}.tuned.npz scp:vectors/taylor/$set-models.scp ark:- {out}.npz \
    ::: svtk merge-svms {out}.npz svm/$set/taylor.npz '&&' svtk merge-svms {out}.tuned.npz svm/$set/tuned.npz
  merges_for $set taylor-{0,1,2,3} tuned-{0,1,2}
  parallel $out --split-trials data/$set/trials --sizes $feats \
    "${orders[@]}" $ubm scp:$means scp:$feats {part} ark:- \| \
    svtk score svm --also svm/$set/tuned.npz {out}.tuned-{order} svm/$set/taylor.npz ark:- {part} {out}.taylor-{order} \
    ::: "${merges[@]}"
  step $out-01 svtk fuse --config $conf/taylor-fuse-01.conf --output $out-01 $out-{0,1}
  step $out-012 svtk fuse --config $conf/taylor-fuse-012.conf --output $out-012 $out-{0,1,2}
  step $out-0123 svtk fuse --config $conf/taylor-fuse-0123.conf --output $out-0123 $out-{0,1,2,3}
  step $out-kl svtk fuse --config $conf/taylor-fuse-kl.conf --output $out-kl $out-0123 scores/$set/kl-svm-same-sex
done

stage 4 "orders at the UBM's means"
for set in train "${test_sets[@]}"; do # one vector for each model, whoever is claimed
  parallel vectors/at-ubm/$set-models --split-trials pairs/$set/targets \
    svtk taylor-orders --config $conf/taylor-orders.conf --at ubm --spk2utt data/$set/spk2utt \
    $ubm ark:unused scp:feats/taylor/$set.scp {part} {table}
done
for set in "${test_sets[@]}"; do
  parallel svm/$set/at-ubm --split-pairs pairs/$set/same-sex \
    svtk train-svm --config $conf/taylor-svm.conf --impostors {part} \
    scp:vectors/at-ubm/$set-models.scp scp:vectors/at-ubm/train-models.scp {svms}
  merges_for $set at-ubm-{0,1,2,3}
  out=scores/$set/at-ubm
  parallel $out --split-trials data/$set/trials --sizes feats/taylor/$set.scp \
    svtk taylor-orders --config $conf/taylor-orders.conf --at ubm $ubm ark:unused scp:feats/taylor/$set.scp {part} ark:- \| \
    svtk score svm svm/$set/at-ubm.npz ark:- {part} {out}.at-ubm-{order} \
    ::: "${merges[@]}"
  step $out-0123 svtk fuse --config $conf/taylor-fuse-0123.conf --output $out-0123 $out-{0,1,2,3}
done

stage 5 "the variant tuned on dev: impostors of both sexes"
for set in "${test_sets[@]}"; do
  out=scores/$set/tuned
  step $out-012 svtk fuse --config $conf/taylor-fuse-012.conf --output $out-012 $out-{0,1,2}
  step $out-kl svtk fuse --config $conf/taylor-fuse-kl.conf --output $out-kl $out-012 scores/$set/kl-svm
done

stage 6 "tables, plots and the report"
report taylor
has_audio || exit 0 # a system folder starts from audio

stage 7 "the system folder of taylor-012, calibrated on dev"
also=()
for set in "${test_sets[@]}"; do also+=(--also "data/$set" "scp:feats/taylor/$set.scp"); done
packed_system svtk pack-taylor-system --config $conf/pack-system.conf --config $conf/taylor-fuse-012.conf \
  --map-config $conf/map.conf --orders-config $conf/taylor-orders.conf --svm-config $conf/taylor-svm.conf \
  --impostors-config $conf/taylor-impostors.conf "${also[@]}" $ubm data/train scp:feats/taylor/train.scp
