# shellcheck shell=bash disable=SC1083,SC2086,SC2154
# The steps that several recipes share. running.sh explains `job`, `parallel` and the words in braces.

# utterance_list DATA: prints the name of the list that has a line for each utterance.
utterance_list() {
  if ! has_audio; then echo $1/feats.scp; elif [[ -f $1/segments ]]; then echo $1/segments; else echo $1/wav.scp; fi
}

# extract_features NAME [EXTRACT-FEATURES OPTIONS]: writes feats/NAME/SET.scp for every set.
# If the corpus brings its own features, that is an index of those, as they are.
extract_features() {
  local name=$1 options=("${@:2}") set
  for set in train "${test_sets[@]}"; do
    if has_audio; then
      parallel feats/$name/$set --split-audio data/$set \
        svtk extract-features $allow_commands "${options[@]}" {audio} {table}
    else
      step feats/$name/$set svtk merge-scp data/$set/feats.scp feats/$name/$set.scp
    fi
  done
}

# train_ubm FEATS.scp DIR [TRAIN-UBM OPTIONS]: writes DIR/final.npz, the model of `svtk train-ubm`, with each pass in jobs.
train_ubm() {
  local feats=$1 dir=$2 passes pass previous next=0
  setting passes ubm.num-iters
  [[ $passes =~ ^(0|[1-9][0-9]*)$ ]] || die "ubm.num-iters: expected a whole number, found '$passes'"
  ((passes)) || next=final
  job $dir/$next \
    svtk train-ubm --config $conf/ubm.conf --config $conf/ubm-update.conf "${@:3}" --num-iters 0 scp:$feats $dir/$next.npz
  for ((pass = 1; pass <= passes; pass++)); do
    previous=$next next=$pass
    ((pass < passes)) || next=final
    parallel $dir/$next --split-table $feats \
      svtk acc-ubm-stats $dir/$previous.npz scp:{part} {out}.npz \
      ::: svtk update-ubm --config $conf/ubm-update.conf $dir/$previous.npz scp:$feats {out}.npz $dir/$next.npz
  done
}

# gmm_ubm SYSTEM SET UBM FEATS.scp: writes means/SET/SYSTEM.scp and scores/SET/SYSTEM.
gmm_ubm() {
  local system=$1 set=$2 ubm=$3 feats=$4
  parallel means/$set/$system --split-models data/$set/spk2utt --sizes $feats \
    svtk map-adapt --config $conf/map.conf --spk2utt {part} $ubm scp:$feats {table}
  parallel scores/$set/$system --split-trials data/$set/trials --sizes $feats \
    svtk score gmm --config $conf/score-gmm.conf $ubm scp:means/$set/$system.scp scp:$feats {part} {scores}
}

# kl_svm UBM FEATS-DIR: writes vectors/kl and scores/SET/kl-svm, with every train model as an impostor. It follows
# `gmm_ubm gmm-ubm`, whose means it takes.
kl_svm() {
  local ubm=$1 feats=$2 set
  parallel vectors/kl/train --split-models data/train/spk2utt --sizes $feats/train.scp \
    svtk map-adapt --config $conf/map.conf --spk2utt {part} $ubm scp:$feats/train.scp ark:- \| \
    svtk make-supervectors $ubm ark:- {table}
  for set in "${test_sets[@]}"; do
    parallel vectors/kl/$set-models --split-table means/$set/gmm-ubm.scp \
      svtk make-supervectors $ubm scp:{part} {table}
    parallel vectors/kl/$set --split-table $feats/$set.scp \
      svtk map-adapt --config $conf/map.conf $ubm scp:{part} ark:- \| \
      svtk make-supervectors $ubm ark:- {table}
    parallel svm/$set/kl-svm --split-table vectors/kl/$set-models.scp \
      svtk train-svm --config $conf/svm.conf --only {part} scp:vectors/kl/$set-models.scp scp:vectors/kl/train.scp {svms}
    parallel scores/$set/kl-svm --split-trials data/$set/trials \
      svtk score svm svm/$set/kl-svm.npz scp:vectors/kl/$set.scp {part} {scores}
  done
}

# packed_system PACK-COMMAND...: writes `system` with a command that takes the folder last. It is calibrated if dev has
# a key, on the recipe's --channels: each version of a model costs an SVM, so conf/calibrate-system.conf has too many.
packed_system() {
  local count=--channels=$channels
  [[ " ${overrides[*]:-}" != *" calibrate-system.channels="* ]] || count=
  if ! has_key dev; then
    step system "$@" system
  else
    step uncalibrated-system "$@" uncalibrated-system
    step system svtk calibrate-system $allow_commands --config $conf/calibrate-system.conf $count \
      --system uncalibrated-system data/dev system || {
      # A dev set that serves the paper's tables may still be too small for a calibration. Any other failure stands.
      grep -qE 'a calibration needs|too few trials' log/system.1.log || exit 1
      echo "$0: warning: dev cannot bear a calibration, so the system is left without one, and gives no decisions" >&2
      steps_total=$((steps_total + 1))
      step system "$@" system
    }
  fi
  printf 'System: %s/system\n' "$exp"
}
