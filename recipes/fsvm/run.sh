#!/usr/bin/env bash
# The fuzzy SVM on GMM supervectors: the paper's Tables 2-7 and Figures 2-4, and contaminated enrolments.
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
begin "$@"

# Each sex has its own UBM, so the work is done on subsets such as dev-f. `subsets` lists those that exist.
subsets=()
plain=(train-svm --config "$conf/svm.conf")
fuzzy=(train-fsvm --config "$conf/svm.conf" --config "$conf/fsvm-membership.conf" --kernel radial)

# parts OUT ROLE FRONT-END SUBSET [STAGES...]: unit-length supervectors of the parts that conf/ gives ROLE.
parts() {
  local ubm=ubm/$3-${4#*-}/final.npz feats=feats/$3/$4
  local words=(--config "$conf/map.conf" --config "$conf/fsvm-parts-$2.conf" ark:- '|' svtk make-supervectors "$ubm" ark:- ark:-)
  words+=('|' svtk normalise-length ark:- "${@:5}")
  case $2 in
    test) over_utterances "$1" "$ubm" "$feats" "${words[@]}" ;;
    contaminated) over_utterances "$1" "$ubm" "$feats-contaminated" "${words[@]}" ;;
    *) over_models "$1" "$4" "$ubm" "$feats" "${words[@]}" ;;
  esac
}

# flda FRONT-END SUBSET: fits it on background and target models, as the paper does, and projects all three roles.
flda() {
  local dir=vectors/$1/$2 background=vectors/$1/train-${2#*-}/background role
  local project=(svtk apply-projection "$dir/flda.npz") unit=(ark:- '|' svtk normalise-length ark:-)
  parts "$dir/classes" background "$1" "$2"
  job "$dir/flda" svtk train-lda --config "$conf/fsvm-flda.conf" "scp:$background.scp" "scp:$dir/classes.scp" "$dir/flda.npz"
  table table "$background.scp" "" "$dir/flda-background" "${project[@]}" 'scp:{part}' "${unit[@]}"
  for role in target test; do
    if [[ $1 == warp ]]; then # other tables need these unprojected too
      parts "$dir/$role" "$role" "$1" "$2" ark:- '|' svtk copy-table --compress ark:-
      table table "$dir/$role.scp" "" "$dir/flda-$role" "${project[@]}" 'scp:{part}' "${unit[@]}"
    else
      parts "$dir/flda-$role" "$role" "$1" "$2" ark:- '|' "${project[@]}" ark:- "${unit[@]}"
    fi
  done
}

# join_sexes SYSTEM SET...
join_sexes() {
  local set subset shards
  for set in "${@:2}"; do
    shards=()
    for subset in "${subsets[@]}"; do
      if [[ $subset == "$set"-* ]]; then shards+=("scores/$subset/$1"); fi
    done
    step "scores/$set/$1" svtk merge-scores --output "scores/$set/$1" "data/$set/trials" "${shards[@]}"
  done
}

# gmm SYSTEM FRONT-END UBM-NAME [TRAIN-UBM OPTIONS]
gmm() {
  local sex subset
  for sex in "${sexes[@]}"; do
    train_ubm "$3-$sex" "feats/$2/train-$sex" "${@:4}"
  done
  for subset in "${subsets[@]}"; do
    gmm_ubm "$1" "$subset" "ubm/$3-${subset#*-}/final.npz" "feats/$2/$subset"
  done
  join_sexes "$1" "${test_sets[@]}"
}

# svm_on_flda SYSTEM FRONT-END STAGE [OPTIONS]
svm_on_flda() {
  local subset
  for subset in "${subsets[@]}"; do
    svm_system "$1" "$subset" "vectors/$2/$subset/flda-"{target,background,test} "${@:3}"
  done
  join_sexes "$1" "${test_sets[@]}"
}

# svm_without_flda SYSTEM SUBSET TARGET-ROLE STAGE [OPTIONS]
svm_without_flda() {
  svm_system "$1" "$2" "vectors/warp/$2/$3" "vectors/warp/train-${2#*-}/background" "vectors/warp/$2/test" "${@:4}"
}

stage 1 "check and import the corpus, and split it by sex"
prepare_data --need-sexes
sexes=()
for sex in f m; do
  for set in "${test_sets[@]}"; do
    if grep -q " $sex\$" "data/$set/spk2gender"; then subsets+=("$set-$sex"); fi
  done
  if [[ ${subsets[*]:-} == *-$sex ]]; then sexes+=("$sex"); fi
done
for subset in "${sexes[@]/#/train-}" "${subsets[@]}"; do
  step "data/$subset" svtk subset-data --replace --sex "${subset#*-}" "data/${subset%-*}" "data/$subset"
done

stage 2 "features: mean subtraction alone, with RASTA, and with warping too"
front_end cms --config "$conf/fsvm.conf" --no-rasta --no-warp
front_end rasta --config "$conf/fsvm.conf" --no-warp
front_end warp --config "$conf/fsvm.conf"
for subset in "${sexes[@]/#/train-}" "${subsets[@]}"; do
  utterances=data/$subset/segments
  [[ -f $utterances ]] || utterances=data/$subset/wav.scp
  for name in cms rasta warp; do
    step "feats/$name/$subset" svtk merge-scp --include "$utterances" "feats/$name/${subset%-*}.scp" "feats/$name/$subset.scp"
  done
done

stage 3 "GMM-UBM: three sizes and three front ends"
gmm gmm-128 cms cms128 --num-gauss 128
gmm gmm-512 cms cms512 --num-gauss 512
gmm gmm-cms cms cms
gmm gmm-rasta rasta rasta
gmm gmm-ubm warp warp

stage 4 "partitions and FLDA"
for name in cms rasta warp; do
  for sex in "${sexes[@]}"; do
    parts "vectors/$name/train-$sex/background" background "$name" "train-$sex"
  done
  for subset in "${subsets[@]}"; do
    flda "$name" "$subset"
  done
done

stage 5 "plain SVMs: front ends, kernels, and no FLDA"
svm_on_flda svm-cms cms "${plain[@]}" --kernel linear
svm_on_flda svm-rasta rasta "${plain[@]}" --kernel linear
for kernel in linear quadratic polynomial rbf; do
  svm_on_flda "svm-$kernel" warp "${plain[@]}" --kernel "$kernel"
done
svm_on_flda svm warp "${plain[@]}" --kernel radial
for subset in "${subsets[@]}"; do
  svm_without_flda svm-no-flda "$subset" target "${plain[@]}" --kernel radial
done
join_sexes svm-no-flda "${test_sets[@]}"

stage 6 "fuzzy SVMs: five membership functions"
for function in gaussmf gbellmf gauss2mf sigmf; do
  svm_on_flda "fsvm-$function" warp "${fuzzy[@]}" --membership "$function"
done
svm_on_flda fsvm warp "${fuzzy[@]}" --membership psigmf

stage 7 "contaminated enrolments, in the sets whose key tells speakers apart"
for set in "${test_sets[@]}"; do
  has_key "$set" || continue
  for subset in "${subsets[@]}"; do
    [[ $subset == "$set"-* ]] || continue
    feats=feats/warp/$subset
    job "$feats-contaminated" svtk contaminate "data/$subset" "scp:$feats.scp" "ark,scp:$feats-contaminated.ark,$feats-contaminated.scp"
    parts "vectors/warp/$subset/contaminated" contaminated warp "$subset"
    svm_without_flda svm-contaminated "$subset" contaminated train-svm --config "$conf/fsvm-contaminated-plain.conf"
    svm_without_flda fsvm-contaminated "$subset" contaminated train-fsvm --config "$conf/fsvm-contaminated-fuzzy.conf"
  done
  join_sexes svm-contaminated "$set"
  join_sexes fsvm-contaminated "$set"
done

stage 8 "tables, plots and the report"
report fsvm
