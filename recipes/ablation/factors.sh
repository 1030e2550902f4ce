# shellcheck shell=bash disable=SC1083,SC2086,SC2154
# ISV and JFA beside the GMM-UBM, each also with ZT-norm. ../steps/running.sh explains job, parallel and the braces.

# score_pairs SYSTEM NAME MODEL-SET TEST-SET PAIRS UBM FEATS-DIR: writes scores/NAME/SYSTEM.
score_pairs() {
  local system=$1 name=$2 models=$3 tests=$4 pairs=$5 ubm=$6 feats=$7
  if [[ $system == gmm-ubm ]]; then
    parallel scores/$name/$system --split-trials $pairs --sizes $feats/$tests.scp \
      svtk score gmm --config $conf/score-gmm.conf $ubm scp:means/$models/$system.scp scp:$feats/$tests.scp {part} {scores}
  else
    parallel scores/$name/$system --split-trials $pairs \
      svtk score $system --spk2utt data/$models/spk2utt $ubm ivector/$system.npz \
      scp:ivector/$models.scp scp:ivector/$tests.scp {part} {scores}
  fi
}

# isv_and_jfa UBM FEATS-DIR: writes scores/SET/{isv,jfa} and scores/SET/{gmm-ubm,isv,jfa}-zt. It follows
# `gmm_ubm gmm-ubm`. Z-norm's cohort is utterances of train, and T-norm's is models of train.
isv_and_jfa() {
  local ubm=$1 feats=$2 set system speakers=(data/train/utt2spk)
  local z=(--config "$conf/ablation-znorm.conf") t=(--config "$conf/ablation-tnorm.conf")
  if [[ -f data/train/model2spk ]]; then speakers+=(data/train/model2spk); fi
  for set in train "${test_sets[@]}"; do
    parallel ivector/$set --split-table $feats/$set.scp svtk compute-ivector-stats $ubm scp:{part} {table}
  done
  for system in isv jfa; do
    job ivector/$system svtk train-$system --config $conf/ablation-$system.conf "${speakers[@]/#/--utt2spk=}" \
      $ubm scp:ivector/train.scp ivector/$system.npz
  done
  parallel means/train/gmm-ubm --split-models data/train/spk2utt --sizes $feats/train.scp \
    svtk map-adapt --config $conf/map.conf --spk2utt {part} $ubm scp:$feats/train.scp {table}
  step pairs/cohort svtk make-pairs "${z[@]}" "${t[@]}" "${speakers[@]/#/--different-speakers=}" \
    data/train/spk2utt data/train/utt2spk pairs/cohort
  for system in gmm-ubm isv jfa; do
    score_pairs $system cohort train train pairs/cohort $ubm $feats
  done
  for set in "${test_sets[@]}"; do
    step pairs/$set-z svtk make-pairs "${z[@]}" data/$set/spk2utt data/train/utt2spk pairs/$set-z
    step pairs/$set-t svtk make-pairs "${t[@]}" data/train/spk2utt $feats/$set.scp pairs/$set-t
    for system in gmm-ubm isv jfa; do
      [[ $system == gmm-ubm ]] || score_pairs $system $set $set $set data/$set/trials $ubm $feats
      score_pairs $system $set-z $set train pairs/$set-z $ubm $feats
      score_pairs $system $set-t train $set pairs/$set-t $ubm $feats
      job scores/$set/$system-zt \
        svtk normalise-scores --method zt --model-cohort scores/$set-z/$system --test-cohort scores/$set-t/$system \
        --cohort-pairs scores/cohort/$system scores/$set/$system scores/$set/$system-zt
    done
  done
}
