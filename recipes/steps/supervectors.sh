# shellcheck shell=bash disable=SC1083,SC2086,SC2154
# Unit supervectors, a projection and cosines, stage by stage. running.sh explains `parallel` and the words in braces.

# branch_features NAME [EXTRACT-FEATURES OPTIONS FOR TRAIN]: feats/NAME/SET.scp, by conf/branch1.conf.
branch_features() {
  local name=$1 set
  parallel feats/$name/train --split-audio data/train \
    svtk extract-features $allow_commands --config $conf/branch1.conf "${@:2}" {audio} {table}
  for set in "${test_sets[@]}"; do
    parallel feats/$name/$set --split-audio data/$set \
      svtk extract-features $allow_commands --config $conf/branch1.conf {audio} {table}
  done
}

# unit_supervectors NAME FEATS ROOT-LENGTHS: vectors/NAME/{train,SET,SET-models}.scp, from feats/FEATS and ubm/FEATS.
unit_supervectors() {
  local name=$1 feats=feats/$2 ubm=ubm/$2/final.npz roots=--root-lengths=$3 set
  for set in train "${test_sets[@]}"; do
    parallel vectors/$name/$set --split-table $feats/$set.scp \
      svtk map-adapt --config $conf/final-map.conf $ubm scp:{part} ark:- \| \
      svtk make-supervectors $roots --unit-length $ubm ark:- {table}
  done
  for set in "${test_sets[@]}"; do
    parallel vectors/$name/$set-models --split-models data/$set/spk2utt --sizes $feats/$set.scp \
      svtk map-adapt --config $conf/final-map.conf --spk2utt {part} $ubm scp:$feats/$set.scp ark:- \| \
      svtk make-supervectors $roots --unit-length $ubm ark:- {table}
  done
}

# speed_copies NAME FEATS ROOT-LENGTHS [--mu-law-share=X]: vectors/NAME/train-SPEED.scp for each speed.
# It lists those tables and train's own in `training_vectors`.
speed_copies() {
  local name=$1 ubm=ubm/$2/final.npz roots=--root-lengths=$3 mu_law=${4:-} speeds speed
  setting speeds supervectors-speeds.speeds
  training_vectors=("scp:vectors/$name/train.scp")
  for speed in ${speeds//,/ }; do
    parallel vectors/$name/train-$speed --split-audio data/train \
      svtk extract-features $allow_commands --config $conf/branch1.conf --config $conf/supervectors-mu-law.conf \
      $mu_law --speed $speed {audio} ark:- \| \
      svtk map-adapt --config $conf/final-map.conf $ubm ark:- ark:- \| \
      svtk make-supervectors $roots --unit-length $ubm ark:- {table}
    training_vectors+=("scp:vectors/$name/train-$speed.scp")
  done
}

# projected_cosines SYSTEM VECTORS-DIR: scores/SET/SYSTEM, after projections/SYSTEM.npz.
projected_cosines() {
  local system=$1 vectors=$2 projected=vectors/$1/projected set table
  for set in "${test_sets[@]}"; do
    for table in $set-models $set; do
      parallel $projected-$table --split-table $vectors/$table.scp \
        svtk apply-projection projections/$system.npz scp:{part} {table}
    done
    parallel scores/$set/$system --split-trials data/$set/trials \
      svtk score cosine scp:$projected-$set-models.scp scp:$projected-$set.scp {part} {scores}
  done
}
