#!/usr/bin/env bash
# i-vectors, scored by the cosine and by PLDA. ../steps/running.sh explains step, job and parallel.
# shellcheck disable=SC1083,SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
option most-copies 150000 "augmented copies of train in all: each file gets fewer, but at least one (default: 150000)"
takes_features=true
begin "$@"
[[ $most_copies =~ ^[1-9][0-9]{0,9}$ ]] || die "--most-copies: expected a whole number above 0, found '$most_copies'"
ubm=ubm/ivector/final.npz
extractor=ivector/final.npz
stats=ivector/stats.scp
vectors=vectors/ivector

stage 1 "check and import the corpus"
prepare_data --need-sexes=false

stage 2 "features and the UBM"
extract_features ivector --config $conf/ivector.conf
train_ubm feats/ivector/train.scp ubm/ivector

stage 3 "statistics of augmented copies of train"
speakers=(--utt2spk data/train/utt2spk)
if [[ -f data/train/model2spk ]]; then speakers+=(--utt2spk data/train/model2spk); fi
if has_audio; then
  setting copies ivector-augment.copies
  [[ $copies =~ ^[1-9][0-9]*$ ]] || die "ivector-augment.copies: expected a whole number above 0, found '$copies'"
  files=0
  while read -r _; do files=$((files + 1)); done <"$(utterance_list data/train)"
  ((copies * files <= most_copies)) || copies=$((files < most_copies ? most_copies / files : 1))
  parallel ivector/stats --split-audio data/train \
    svtk extract-features $allow_commands --config $conf/ivector.conf --config $conf/ivector-augment.conf --copies $copies \
    "${speakers[@]}" --write-utt2spk {out}.utt2spk --write-augmentations {out}.augmentations {audio} ark:- \| \
    svtk compute-ivector-stats $ubm ark:- ark,scp:ivector/stats/{job}.ark,{out}.scp \
    ::: svtk merge-scp {out}.scp $stats \
    '&&' svtk merge-scp {out}.utt2spk ivector/utt2spk \
    '&&' svtk merge-scp {out}.augmentations ivector/augmentations
  speakers=(--utt2spk ivector/utt2spk)
else # a corpus's own features cannot be augmented, so train stands as it is
  parallel ivector/stats --split-table feats/ivector/train.scp svtk compute-ivector-stats $ubm scp:{part} {table}
fi

stage 4 "the extractor: a PCA, then EM"
setting passes ivector-extractor.num-iters
[[ $passes =~ ^(0|[1-9][0-9]*)$ ]] || die "ivector-extractor.num-iters: expected a whole number, found '$passes'"
if ((passes)); then next=0; else next=final; fi
job ivector/$next \
  svtk train-ivector-extractor --config $conf/ivector-extractor.conf --num-iters 0 $ubm scp:$stats ivector/$next.npz
for ((pass = 1; pass <= passes; pass++)); do
  previous=$next next=$pass
  ((pass < passes)) || next=final
  parallel ivector/$next --split-table $stats \
    svtk acc-ivector-stats $ubm ivector/$previous.npz scp:{part} {out}.npz \
    ::: svtk update-ivector-extractor ivector/$previous.npz scp:$stats {out}.npz ivector/$next.npz
done

stage 5 "i-vectors"
parallel $vectors/copies --split-table $stats svtk extract-ivectors $ubm $extractor scp:{part} {table}
for set in train "${test_sets[@]}"; do
  parallel $vectors/$set --split-table feats/ivector/$set.scp svtk extract-ivectors $ubm $extractor scp:{part} {table}
done

stage 6 "the cosine of whitened i-vectors; a model pools its statistics"
job ivector/whitening svtk train-whitening scp:$vectors/train.scp ivector/whitening.npz
for set in "${test_sets[@]}"; do
  parallel $vectors/whitened-$set-models --split-models data/$set/spk2utt --sizes feats/ivector/$set.scp \
    svtk extract-ivectors --spk2utt {part} $ubm $extractor scp:feats/ivector/$set.scp ark:- \| \
    svtk apply-projection ivector/whitening.npz ark:- {table}
  parallel $vectors/whitened-$set --split-table $vectors/$set.scp \
    svtk apply-projection ivector/whitening.npz scp:{part} {table}
  parallel scores/$set/ivector-cosine --split-trials data/$set/trials \
    svtk score cosine scp:$vectors/whitened-$set-models.scp scp:$vectors/whitened-$set.scp {part} {scores}
done

stage 7 "PLDA; each of a model's recordings is a session"
step $vectors/labelled svtk merge-scp --include "${speakers[1]}" $vectors/copies.scp $vectors/labelled.scp
job ivector/plda \
  svtk train-plda --config $conf/ivector-plda.conf "${speakers[@]}" scp:$vectors/labelled.scp ivector/plda.npz
for set in "${test_sets[@]}"; do
  parallel scores/$set/ivector-plda --split-trials data/$set/trials \
    svtk score plda --spk2utt data/$set/spk2utt ivector/plda.npz scp:$vectors/$set.scp scp:$vectors/$set.scp {part} {scores}
done

stage 8 "the system folder, calibrated on dev"
packed=(--config "$conf/pack-system.conf" --data data/train --ivector-branch "$ubm" "$extractor" ivector/plda.npz)
if ! has_audio; then
  echo "a system folder starts from audio, so none is made" >&2
elif has_key dev; then
  step uncalibrated-system svtk pack-system "${packed[@]}" uncalibrated-system
  step system \
    svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf --system uncalibrated-system data/dev system
else
  step system svtk pack-system "${packed[@]}" system
fi

stage 9 "tables, plots and the report"
report ivector
! has_audio || printf 'System: %s/system\n' "$exp"
