# shellcheck shell=bash disable=SC2154
# The steps that recipes share. Each is named after the file that it writes. A table OUT is OUT.scp and OUT/*.ark.
# common.sh sets the variables used here.

ubm_passes=6

# table KIND LIST SIZES OUT COMMAND...: the command's last argument, added here, is a job's part of the table.
table() {
  jobs_over "$@" "ark,scp:$4/{job}.ark,{out}.scp" ::: svtk merge-scp '{out}.scp' "$4.scp"
}

# scores SET SYSTEM SIZES COMMAND...: the command's last arguments, added here, are a job's trials and scores.
scores() {
  jobs_over pairs-by-test "data/$1/trials" "$3" "scores/$1/$2" "${@:4}" '{part}' '{out}.scores' \
    ::: svtk merge-scores --output "scores/$1/$2" "data/$1/trials" '{out}.scores'
}

# svms KIND LIST OUT COMMAND...: writes OUT.npz; the command's last argument, added here, is a job's models.
svms() {
  jobs_over "$1" "$2" "" "${@:3}" '{out}.npz' ::: svtk merge-svms '{out}.npz' "$3.npz"
}

# features OUT SET WORDS...: WORDS are options of extract-features, and perhaps `ark:- | STAGE`s.
features() {
  local extract=(svtk extract-features "$allow_commands")
  if [[ -f data/$2/segments ]]; then
    table segments "data/$2/segments" "" "$1" "${extract[@]}" --segments '{part}' "scp:data/$2/wav.scp" "${@:3}"
  else
    table wavs "data/$2/wav.scp" "" "$1" "${extract[@]}" 'scp:{part}' "${@:3}"
  fi
}

# front_end NAME EXTRACT-FEATURES OPTIONS...: writes feats/NAME/SET for every set.
front_end() {
  local set
  for set in train "${test_sets[@]}"; do
    features "feats/$1/$set" "$set" "${@:2}"
  done
}

# train_ubm NAME FEATS [TRAIN-UBM OPTIONS]: writes ubm/NAME/final.npz. The same model as train-ubm's, in shards.
train_ubm() {
  local dir=ubm/$1 pass from=0 to
  job "$dir/0" svtk train-ubm --config "$conf/ubm.conf" --config "$conf/ubm-update.conf" "${@:3}" --num-iters 0 "scp:$2.scp" "$dir/0.npz"
  for ((pass = 1; pass <= ubm_passes; pass++)); do
    if ((pass < ubm_passes)); then to=$pass; else to=final; fi
    jobs_over table "$2.scp" "" "$dir/$to" svtk acc-ubm-stats "$dir/$from.npz" 'scp:{part}' '{out}.npz' \
      ::: svtk update-ubm --config "$conf/ubm-update.conf" "$dir/$from.npz" "scp:$2.scp" '{out}.npz' "$dir/$to.npz"
    from=$to
  done
}

# over_models OUT SET UBM FEATS WORDS...: adapts SET's models. WORDS are options of map-adapt, then `ark:- | STAGE`s.
over_models() {
  table models "data/$2/spk2utt" "$4.scp" "$1" svtk map-adapt --spk2utt '{part}' "$3" "scp:$4.scp" "${@:5}"
}

# over_utterances OUT UBM FEATS WORDS...: likewise for each utterance.
over_utterances() {
  table table "$3.scp" "" "$1" svtk map-adapt "$2" 'scp:{part}' "${@:4}"
}

# gmm_ubm SYSTEM SET UBM FEATS: also writes means/SET/SYSTEM.
gmm_ubm() {
  over_models "means/$2/$1" "$2" "$3" "$4" --config "$conf/map.conf"
  scores "$2" "$1" "$4.scp" svtk score gmm --config "$conf/score-gmm.conf" "$3" "scp:means/$2/$1.scp" "scp:$4.scp"
}

# svm_system SYSTEM SET TARGETS BACKGROUND TESTS STAGE [OPTIONS]: STAGE is train-svm or train-fsvm.
svm_system() {
  svms table "$3.scp" "svm/$2/$1" svtk "${@:6}" --only '{part}' "scp:$3.scp" "scp:$4.scp"
  scores "$2" "$1" "" svtk score svm "svm/$2/$1.npz" "scp:$5.scp"
}

# baselines: gmm-ubm and kl-svm on the Taylor paper's front end, with every train model as an impostor.
baselines() {
  local set ubm=ubm/taylor/final.npz
  local stack=(--config "$conf/map.conf" ark:- '|' svtk make-supervectors "$ubm" ark:-)
  front_end taylor --config "$conf/taylor.conf"
  train_ubm taylor feats/taylor/train
  over_models vectors/kl/train train "$ubm" feats/taylor/train "${stack[@]}"
  for set in "${test_sets[@]}"; do
    gmm_ubm gmm-ubm "$set" "$ubm" "feats/taylor/$set"
    table table "means/$set/gmm-ubm.scp" "" "vectors/kl/$set-models" svtk make-supervectors "$ubm" 'scp:{part}'
    over_utterances "vectors/kl/$set" "$ubm" "feats/taylor/$set" "${stack[@]}"
    svm_system kl-svm "$set" "vectors/kl/$set-models" vectors/kl/train "vectors/kl/$set" train-svm --config "$conf/svm.conf"
  done
}
