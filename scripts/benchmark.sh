#!/usr/bin/env bash
# Usage: benchmark.sh LIBRISRE [NAME ...] [OPTIONS]; --help lists them.
# Run it on an idle machine; docs/explanation/speed.md has the method.
set -euo pipefail
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/environment.sh"
install_svtk test # train-network needs torch
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE # so that each side uses the processor's own kernels
exec python "$root/scripts/benchmarks" "$@"
