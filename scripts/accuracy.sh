#!/usr/bin/env bash
# Runs recipes on LibriSRE, and fails if a system's accuracy has dropped.
# Usage: accuracy.sh LIBRISRE [RUN...], where a RUN is sre, ivector, taylor, fsvm, kaldi or sphere. The default is all.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"
install_svtk ""
corpus=${1:?usage: $0 LIBRISRE [RUN...]} runs=("${@:2}")
((${#runs[@]})) || runs=(sre ivector taylor fsvm kaldi sphere)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for run in "${runs[@]}"; do
  case $run in
    kaldi | sphere) # dev in another form, through the baselines
      python "$root/scripts/rewrite_librisre.py" "$run" "$corpus" "$scratch/$run-corpus" dev
      "$root/recipes/sre/run.sh" --stop-stage 2 "$scratch/$run-corpus" "$scratch/$run"
      ;;
    *) "$root/recipes/$run/run.sh" "$corpus" "$scratch/$run" ;;
  esac
  python "$root/scripts/accuracy.py" "$run" "$scratch/$run"
  rm -r "${scratch:?}/$run"
done
