#!/usr/bin/env bash
# A speaker network trained on the corpus, scored by the cosine and by PLDA. It needs the extra `train`.
# ../steps/running.sh explains step, job and parallel.
# shellcheck disable=SC1083,SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
begin "$@"
network=xvector/final.onnx
vectors=vectors/xvector

stage 1 "check and import the corpus"
prepare_data --need-sexes=false
if has_key dev && ((last_stage >= 6)); then svtk calibrate-system --check data/dev system; fi

stage 2 "the network; after a kill it goes on from its checkpoint"
job xvector/final svtk train-network $allow_commands --config $conf/xvector.conf data/train $network

stage 3 "embeddings of the test sets, and of augmented copies of train"
job xvector/copies svtk augment-data $allow_commands --skip-bad --config $conf/xvector-augment.conf data/train xvector/copies
parallel $vectors/copies --split-audio xvector/copies svtk extract-embeddings --skip-bad --model $network {audio} {table}
for set in "${test_sets[@]}"; do
  parallel $vectors/$set --split-audio data/$set svtk extract-embeddings $allow_commands --model $network {audio} {table}
done

stage 4 "the cosine; a model is the mean of its unit embeddings"
for set in "${test_sets[@]}"; do
  parallel scores/$set/xvector-cosine --split-trials data/$set/trials \
    svtk score cosine --spk2utt data/$set/spk2utt scp:$vectors/$set.scp scp:$vectors/$set.scp {part} {scores}
done

stage 5 "PLDA; each of a model's recordings is a session"
step $vectors/labelled svtk merge-scp --include xvector/copies/utt2spk $vectors/copies.scp $vectors/labelled.scp
job xvector/plda \
  svtk train-plda --config $conf/xvector-plda.conf --utt2spk xvector/copies/utt2spk scp:$vectors/labelled.scp xvector/plda.npz
for set in "${test_sets[@]}"; do
  parallel scores/$set/xvector-plda --split-trials data/$set/trials \
    svtk score plda --spk2utt data/$set/spk2utt xvector/plda.npz scp:$vectors/$set.scp scp:$vectors/$set.scp {part} {scores}
done

stage 6 "the system folder, calibrated on dev"
trained=system
! has_key dev || trained=uncalibrated-system
step $trained svtk train-system $allow_commands --design $conf/xvector-system.toml data/train $trained
if has_key dev; then
  step system \
    svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf --system $trained data/dev system
fi

stage 7 "tables, plots and the report"
report xvector
printf 'System: %s/system\n' "$exp"
