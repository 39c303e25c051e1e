#!/usr/bin/env bash
# Builds, tests, sanitises and times on a GPU, in the current Python environment, which needs the `dev` extra's packages.
#   tools/check_gpu.sh [build] [test] [sanitize] [benchmark]    all four by default; results go to $RESULTS
set -euo pipefail
cd "$(dirname "$0")/.."
export OPINSUM_CUDA_KERNELS=${OPINSUM_CUDA_KERNELS:-1}
results=${RESULTS:-.benchmarks}
workers=$(($(nproc) > 12 ? 12 : $(nproc)))
mkdir -p "$results"

for stage in ${*:-build test sanitize benchmark}; do
  case $stage in
    build)
      python -m pip install --quiet --no-build-isolation --no-deps --editable . ;;
    test)
      python -m pytest tests -k 'gpu or cuda' --quiet --numprocesses "$workers" --dist worksteal ;;
    sanitize)
      # Without torch's pooling, each tensor is an allocation of its own, whose bounds memcheck can see.
      for tool in memcheck racecheck; do
        PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --tool $tool --error-exitcode 1 \
          --kernel-name kns=recurrence_kernel python tests/kernels/run_recurrences.py
      done ;;
    benchmark)
      python -m pytest benchmarks -k 'cuda or ridge' --quiet --benchmark-only --benchmark-json "$results/gpu.json"
      python benchmarks/report.py "$results/gpu.json" ;;
    *)
      echo "there is no stage $stage" >&2
      exit 2 ;;
  esac
done
