#!/usr/bin/env bash
# The fuzzy SVM on GMM supervectors: the paper's Tables 2-7 and Figures 2-4, and contaminated enrolments.
# ../steps/running.sh explains step, job, parallel and the words in braces.
# shellcheck disable=SC1083,SC2086,SC2154
set -euo pipefail
# shellcheck source=recipes/steps/common.sh
source "$(dirname "$0")/../steps/common.sh"
option channels 24 "random channels for the last stage's calibration (default: 24)"
takes_features=true
begin "$@"
[[ $channels =~ ^[0-9]+$ ]] || die "--channels: expected a whole number, found '$channels'"

# Each sex has its own UBM, so the work is done on subsets such as dev-f. A subset's sex is ${subset#*-}.
subsets=()
sexes=()

# svm_system SYSTEM SUBSET TARGETS BACKGROUND TESTS COMMAND...: trains with COMMAND, and writes scores/SUBSET/SYSTEM.
svm_system() {
  local system=$1 subset=$2 targets=$3.scp background=$4.scp tests=$5.scp train=("${@:6}")
  parallel svm/$subset/$system --split-table $targets \
    "${train[@]}" --only {part} scp:$targets scp:$background {svms}
  parallel scores/$subset/$system --split-trials data/$subset/trials \
    svtk score svm svm/$subset/$system.npz scp:$tests {part} {scores}
}

# parts_of FEATURES SUBSET PREFIX [ark:- \| COMMAND...]: vectors/FEATURES/SUBSET/PREFIX{target,test}. They are the unit
# supervectors of each model's parts and of each test's, or what COMMAND makes of those.
parts_of() {
  local ubm=ubm/$1-${2#*-}/final.npz feats=feats/$1/$2.scp out=vectors/$1/$2/$3
  local finish=(svtk make-supervectors --unit-length "$ubm" ark:- "${@:4}" {table})
  parallel ${out}target --split-models data/$2/spk2utt --sizes $feats \
    svtk map-adapt --config $conf/map.conf --config $conf/fsvm-parts-target.conf --spk2utt {part} $ubm scp:$feats ark:- \| \
    "${finish[@]}"
  parallel ${out}test --split-table $feats \
    svtk map-adapt --config $conf/map.conf --config $conf/fsvm-parts-test.conf $ubm scp:{part} ark:- \| "${finish[@]}"
}

# project DIR ROLE SUPERVECTORS.scp: writes DIR/flda-ROLE.scp, their unit vectors after DIR's FLDA.
project() {
  parallel $1/flda-$2 --split-table $3 \
    svtk apply-projection $1/flda.npz scp:{part} ark:- \| svtk normalise-length ark:- {table}
}

# join_sexes SET SYSTEM...
join_sexes() {
  local set=$1 system subset shards
  for system in "${@:2}"; do
    shards=()
    for subset in "${subsets[@]}"; do
      if [[ $subset == "$set"-* ]]; then shards+=("scores/$subset/$system"); fi
    done
    step scores/$set/$system svtk merge-scores --output scores/$set/$system data/$set/trials "${shards[@]}"
  done
}

stage 1 "check and import the corpus, and split it by sex"
prepare_data --need-sexes
for sex in f m; do
  for set in "${test_sets[@]}"; do
    if [[ $(<data/$set/spk2gender)$'\n' =~ \ $sex$'\n' ]]; then subsets+=("$set-$sex"); fi
  done
  if [[ ${subsets[*]:-} == *-$sex ]]; then sexes+=("$sex"); fi
done
for subset in "${sexes[@]/#/train-}" "${subsets[@]}"; do
  step data/$subset svtk subset-data $replace --sex ${subset#*-} data/${subset%-*} data/$subset
done

stage 2 "features: mean subtraction alone, with RASTA, and with warping too"
lesser= # the front ends that are compared with `warp`. A corpus's own features take that name, and stand alone
if has_audio; then
  lesser="cms rasta"
  extract_features cms --config $conf/fsvm.conf --no-rasta --no-warp
  extract_features rasta --config $conf/fsvm.conf --no-warp
fi
extract_features warp --config $conf/fsvm.conf
for subset in "${sexes[@]/#/train-}" "${subsets[@]}"; do
  utterances=$(utterance_list data/$subset)
  for name in $lesser warp; do
    step feats/$name/$subset svtk merge-scp --include $utterances feats/$name/${subset%-*}.scp feats/$name/$subset.scp
  done
done

stage 3 "GMM-UBM: three sizes and three front ends"
for sex in "${sexes[@]}"; do
  if has_audio; then
    train_ubm feats/cms/train-$sex.scp ubm/cms128-$sex --config $conf/fsvm-ubm-small.conf
    train_ubm feats/cms/train-$sex.scp ubm/cms512-$sex --config $conf/fsvm-ubm-large.conf
  fi
  for name in $lesser warp; do
    train_ubm feats/$name/train-$sex.scp ubm/$name-$sex
  done
done
for subset in "${subsets[@]}"; do
  sex=${subset#*-}
  if has_audio; then
    gmm_ubm gmm-128 $subset ubm/cms128-$sex/final.npz feats/cms/$subset.scp
    gmm_ubm gmm-512 $subset ubm/cms512-$sex/final.npz feats/cms/$subset.scp
    gmm_ubm gmm-cms $subset ubm/cms-$sex/final.npz feats/cms/$subset.scp
    gmm_ubm gmm-rasta $subset ubm/rasta-$sex/final.npz feats/rasta/$subset.scp
  fi
  gmm_ubm gmm-ubm $subset ubm/warp-$sex/final.npz feats/warp/$subset.scp
done
for set in "${test_sets[@]}"; do
  if has_audio; then join_sexes $set gmm-{128,512,cms,rasta}; fi
  join_sexes $set gmm-ubm
done

stage 4 "partitions and FLDA"
for name in $lesser warp; do
  # Unit supervectors of five parts of each model: train's are the SVMs' background, and all are the FLDA's classes.
  for subset in "${sexes[@]/#/train-}" "${subsets[@]}"; do
    ubm=ubm/$name-${subset#*-}/final.npz feats=feats/$name/$subset.scp role=classes
    [[ $subset != train-* ]] || role=background
    parallel vectors/$name/$subset/$role --split-models data/$subset/spk2utt --sizes $feats \
      svtk map-adapt --config $conf/map.conf --config $conf/fsvm-parts-background.conf --spk2utt {part} $ubm scp:$feats ark:- \| \
      svtk make-supervectors --unit-length $ubm ark:- {table}
  done
  for subset in "${subsets[@]}"; do
    dir=vectors/$name/$subset background=vectors/$name/train-${subset#*-}/background.scp
    job $dir/flda svtk train-lda --config $conf/fsvm-flda.conf scp:$background scp:$dir/classes.scp $dir/flda.npz
    project $dir background $background
    # A target has 201 supervectors, so they are stored unprojected only for warp, whose other tables need them.
    if [[ $name == warp ]]; then
      parts_of $name $subset ''
      for role in target test; do project $dir $role $dir/$role.scp; done
    else
      parts_of $name $subset flda- ark:- \| svtk apply-projection $dir/flda.npz ark:- ark:- \| svtk normalise-length ark:-
    fi
  done
done

stage 5 "plain SVMs: front ends, kernels, and no FLDA"
for subset in "${subsets[@]}"; do
  for name in $lesser; do
    svm_system svm-$name $subset vectors/$name/$subset/flda-{target,background,test} \
      svtk train-svm --config $conf/svm.conf --kernel linear
  done
  dir=vectors/warp/$subset background=vectors/warp/train-${subset#*-}/background
  for kernel in linear quadratic polynomial rbf; do
    svm_system svm-$kernel $subset $dir/flda-{target,background,test} svtk train-svm --config $conf/svm.conf --kernel $kernel
  done
  svm_system svm $subset $dir/flda-{target,background,test} svtk train-svm --config $conf/svm.conf --kernel radial
  svm_system svm-no-flda $subset $dir/target $background $dir/test svtk train-svm --config $conf/svm.conf --kernel radial
done
for set in "${test_sets[@]}"; do
  if has_audio; then join_sexes $set svm-{cms,rasta}; fi
  join_sexes $set svm svm-{linear,quadratic,polynomial,rbf,no-flda}
done

stage 6 "fuzzy SVMs: five membership functions"
for function in gaussmf gbellmf gauss2mf sigmf psigmf; do
  system=fsvm-$function
  [[ $function != psigmf ]] || system=fsvm # the paper's choice
  for subset in "${subsets[@]}"; do
    svm_system $system $subset vectors/warp/$subset/flda-{target,background,test} \
      svtk train-fsvm --config $conf/svm.conf --config $conf/fsvm-membership.conf --kernel radial --membership $function
  done
  for set in "${test_sets[@]}"; do join_sexes $set $system; done
done

stage 7 "contaminated enrolments, in the sets whose key tells speakers apart"
for subset in "${subsets[@]}"; do
  has_key ${subset%-*} || continue
  ubm=ubm/warp-${subset#*-}/final.npz mixed=feats/warp/$subset-contaminated
  dir=vectors/warp/$subset background=vectors/warp/train-${subset#*-}/background
  job $mixed \
    svtk contaminate --config $conf/fsvm-contaminate.conf data/$subset scp:feats/warp/$subset.scp ark,scp:$mixed.ark,$mixed.scp
  parallel $dir/contaminated --split-table $mixed.scp \
    svtk map-adapt --config $conf/map.conf --config $conf/fsvm-parts-contaminated.conf $ubm scp:{part} ark:- \| \
    svtk make-supervectors --unit-length $ubm ark:- {table}
  svm_system svm-contaminated $subset $dir/contaminated $background $dir/test \
    svtk train-svm --config $conf/fsvm-contaminated-plain.conf
  svm_system fsvm-contaminated $subset $dir/contaminated $background $dir/test \
    svtk train-fsvm --config $conf/fsvm-contaminated-fuzzy.conf
done
for set in "${test_sets[@]}"; do
  if has_key $set; then join_sexes $set svm-contaminated fsvm-contaminated; fi
done

stage 8 "tables, plots and the report"
report fsvm
has_audio || exit 0 # a system folder starts from audio

stage 9 "the system folder of fsvm, calibrated on dev"
models=()
for sex in "${sexes[@]}"; do
  dir=vectors/warp/eval-$sex # its FLDA has not seen dev, whose speakers are then as new to it as a user's
  [[ " ${subsets[*]} " == *" eval-$sex "* ]] || dir=vectors/warp/dev-$sex
  models+=(--sex "ubm/warp-$sex/final.npz" "$dir/flda.npz" "scp:vectors/warp/train-$sex/background.scp" "scp:$dir/classes.scp")
done
packed_system svtk pack-fsvm-system --config $conf/pack-system.conf "${models[@]}" \
  --svm-config $conf/svm.conf --svm-config $conf/fsvm-membership.conf --kernel radial --membership psigmf \
  --map-config $conf/map.conf --class-config $conf/fsvm-parts-background.conf \
  --target-config $conf/fsvm-parts-target.conf --test-config $conf/fsvm-parts-test.conf
