# shellcheck shell=bash disable=SC2154
# The recommended system. common.sh sets the variables used here.

# The techniques that recipes/ablation turns off.
speeds=(0.92 1.08) # copies of train at these speeds are new voices to learn from
mu_law_share=0.5   # of train; a system that has never met u-law's noise takes it for a likeness between speakers
root_lengths=true

# unit_supervectors NAME [FRONT-END]: a UBM on conf/FRONT-END.conf, by default conf/NAME.conf, and
# vectors/NAME/{train,train-SPEED,SET,SET-models}.
unit_supervectors() {
  local set speed ubm=ubm/$1/final.npz settings=(--config "$conf/${2:-$1}.conf")
  local training=(train "${settings[@]}" --mu-law-share "$mu_law_share")
  local stack=(--config "$conf/final-map.conf" ark:- '|' svtk make-supervectors --root-lengths="$root_lengths")
  stack+=("$ubm" ark:- ark:- '|' svtk normalise-length ark:-)
  features "feats/$1/train" "${training[@]}"
  for set in "${test_sets[@]}"; do features "feats/$1/$set" "$set" "${settings[@]}"; done
  train_ubm "$1" "feats/$1/train"
  over_utterances "vectors/$1/train" "$ubm" "feats/$1/train" "${stack[@]}"
  for speed in "${speeds[@]}"; do
    features "vectors/$1/train-$speed" "${training[@]}" --speed "$speed" ark:- \
      '|' svtk map-adapt "$ubm" ark:- "${stack[@]}"
  done
  for set in "${test_sets[@]}"; do
    over_models "vectors/$1/$set-models" "$set" "$ubm" "feats/$1/$set" "${stack[@]}"
    over_utterances "vectors/$1/$set" "$ubm" "feats/$1/$set" "${stack[@]}"
  done
}

# projected_cosine SYSTEM VECTORS STAGE WORDS...: trains projections/SYSTEM.npz with STAGE, and scores every set.
projected_cosine() {
  local set table project=(svtk apply-projection "projections/$1.npz")
  job "projections/$1" svtk "${@:3}" "projections/$1.npz"
  for set in "${test_sets[@]}"; do
    for table in "$set-models" "$set"; do
      table table "$2/$table.scp" "" "vectors/$1/projected-$table" "${project[@]}" 'scp:{part}'
    done
    scores "$set" "$1" "" svtk score cosine "scp:vectors/$1/projected-$set"{-models,}.scp
  done
}

# branch NAME [FRONT-END]: one branch of the recommended system, scored as the system NAME.
branch() {
  local speed tables=("scp:vectors/$1/train.scp")
  unit_supervectors "$@"
  for speed in "${speeds[@]}"; do tables+=("scp:vectors/$1/train-$speed.scp"); done
  projected_cosine "$1" "vectors/$1" train-nap --config "$conf/final-nap.conf" "${tables[@]}"
}

# final_system: a branch for each conf/branch*.conf, fused as `final` and packed into system/.
final_system() {
  local file name set names=() packed=()
  for file in "$conf"/branch*.conf; do
    name=$(basename "$file" .conf)
    branch "$name"
    names+=("$name")
    packed+=(--branch "ubm/$name/final.npz" "projections/$name.npz")
  done
  local combine=(fuse)
  if has_key dev; then
    job calibration svtk train-calibration --config "$conf/final-calibration.conf" --output calibration.npz \
      data/dev/trials "${names[@]/#/scores/dev/}"
    combine=(apply-calibration calibration.npz)
    packed+=(--calibration calibration.npz)
  fi
  for set in "${test_sets[@]}"; do
    step "scores/$set/final" svtk "${combine[@]}" --output "scores/$set/final" "${names[@]/#/scores/$set/}"
  done
  step system svtk pack-system "${packed[@]}" system
}
