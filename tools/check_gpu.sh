#!/usr/bin/env bash
# Checks and times the kernels on a GPU, and writes one file to send us: $RESULTS/gpu-report.txt.
#   tools/check_gpu.sh             build, check, test and headline, in under eight minutes
#   tools/check_gpu.sh STAGE...    these, with no time limit; also all-tests, sanitize, commands and benchmarks
# The first four need only torch, Triton and pytest in the current Python, and nothing is installed into it.
# Without a card this is a rehearsal, on Triton's interpreter and the CPU.
set -uo pipefail
cd "$(dirname "$0")/.."
results=$(realpath -m "${RESULTS:-.benchmarks}")
site=$results/site report=$results/gpu-report.txt python=${PYTHON:-python3}
export PYTHONPATH=$site PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1 PYTHONDONTWRITEBYTECODE=1
# The second of the run by which each stage must end, so that a slow or hung one leaves time for the next.
declare -A deadlines=([build]=140 [check]=300 [test]=375 [headline]=465)
SKIPPED=77

skip() {
  echo "Skipped: $*"
  exit $SKIPPED
}

# Skips the stage unless this Python statement succeeds.
needs() {
  local error
  error=$("$python" -c "$1" 2>&1) || skip "${error##*$'\n'}"
}

run_pytest() {
  "$python" -m pytest -p no:cacheprovider --color no --tb short -rfEs "$@"
}

# The commands need the CPU's kernels too, which take the package's own build.
build_cpu_kernels() {
  compgen -G "$site/opinsum/_cpu*.so" >/dev/null && return
  needs "import pybind11, setuptools, shutil; assert shutil.which('cmake'), 'no cmake'"
  CUDACXX=none "$python" setup.py --quiet build_ext --build-lib "$results/built" || exit
  cp "$results"/built/opinsum/_cpu*.so "$site/opinsum"
}

stage_build() {
  [[ $capability = 9.0 || $capability = none ]] || skip "the CUDA kernels are for Hopper; this card runs Triton's"
  command -v nvcc >/dev/null || skip "there is no nvcc, so only the Triton kernels will run"
  rm -f "$site"/opinsum/_cuda*.so "$results"/*.o
  # As csrc/cuda/CMakeLists.txt, but with the pybind11 headers that torch ships.
  local flags=(-std=c++17 -O3 -lineinfo -gencode arch=compute_90,code=sm_90 -Xcompiler -fPIC,-fvisibility=hidden -Icsrc/cuda)
  flags+=(-I"$("$python" -c "import sysconfig; print(sysconfig.get_path('include', 'posix_prefix'))")")
  flags+=(-I"$("$python" -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])")/include")
  (cd csrc/cuda && ls -- *.cu *.cpp) | xargs -P 0 -I {} nvcc "${flags[@]}" -c csrc/cuda/{} -o "$results/{}.o" &&
    nvcc -shared "$results"/*.o -o "$site/opinsum/_cuda.so" &&
    "$python" -c "import opinsum._cuda; print('Built the CUDA kernels')"
}

stage_check() {
  "$python" tools/describe_gpu.py verdict
}

stage_test() {
  local which=(-m gpu)
  [ "$capability" = none ] && which=(-k interpreted)
  run_pytest --verbose tests/kernels/test_recurrences.py "${which[@]}"
}

stage_headline() {
  run_pytest --quiet --capture no --headline benchmarks/test_ops.py benchmarks/test_model.py
}

stage_all-tests() {
  local workers=()
  "$python" -c "import xdist" 2>/dev/null && workers=(--numprocesses "$(($(nproc) > 8 ? 8 : $(nproc)))" --dist worksteal)
  run_pytest --quiet --skip-missing tests -k "gpu or cuda" "${workers[@]}"
}

stage_sanitize() {
  command -v compute-sanitizer >/dev/null || skip "there is no compute-sanitizer"
  [ "$capability" != none ] || skip "there is no card"
  local status=0 sanitize=(compute-sanitizer --error-exitcode 1)
  # Without torch's pooling, each tensor is an allocation of its own, whose bounds memcheck can see.
  export PYTORCH_NO_CUDA_MEMORY_CACHING=1
  "${sanitize[@]}" --tool memcheck "$python" tests/kernels/run_recurrences.py Triton || status=1
  if [ "$capability" = 9.0 ] && compgen -G "$site/opinsum/_cuda*.so" >/dev/null; then
    for tool in memcheck racecheck; do
      "${sanitize[@]}" --tool $tool --kernel-name kns=recurrence_kernel \
        "$python" tests/kernels/run_recurrences.py CUDA || status=1
    done
  else
    echo "Skipped: the CUDA kernels, which need Hopper and the build stage"
  fi
  return $status
}

stage_commands() {
  needs "import opinsum.cli, opinsum.summarizer, opinsum.training.fit"
  build_cpu_kernels
  local device=cuda opinsum=("$python" -m opinsum)
  [ "$capability" = none ] && device=cpu
  set -e
  "${opinsum[@]}" info
  for where in cpu $device; do
    "${opinsum[@]}" summarize examples/films.csv --group film --device "$where" | tee "$results/$where.txt"
  done
  diff "$results/cpu.txt" "$results/$device.txt"
  "${opinsum[@]}" train examples/films.jsonl --output "$results/model" --overwrite --device $device --set epochs=2
  "${opinsum[@]}" summarize examples/films.csv --group film --model "$results/model" --device $device
}

stage_benchmarks() {
  [ "$capability" != none ] || skip "there is no card"
  needs "import pytest_benchmark, matplotlib"
  run_pytest --quiet --capture no --continue-on-collection-errors benchmarks -k "cuda or ridge" \
    --benchmark-only --benchmark-json "$results/gpu.json"
  local status=$?
  "$python" benchmarks/report.py "$results/gpu.json" && return $status
}

# Each stage is a process of its own, which `timeout` can end with all its children.
if [ "${1:-}" = --stage ]; then
  capability=$3
  "stage_$2"
  exit
fi

for stage in "$@"; do
  declare -F "stage_$stage" >/dev/null || { echo "There is no stage $stage" >&2 && exit 2; }
done

main() {
  echo "opinsum $(git describe --always --dirty 2>/dev/null), $(date -u +%FT%RZ), stages: ${*:-the first four}"
  "$python" tools/describe_gpu.py machine || return
  local capability failed=0 outcomes=() limit began outcome
  capability=$("$python" tools/describe_gpu.py capability)
  for stage in ${*:-build check test headline}; do
    printf '\n== %s\n' "$stage"
    began=$SECONDS limit=0
    (($#)) || limit=$((deadlines[$stage] > SECONDS ? deadlines[$stage] - SECONDS : 1))
    timeout --kill-after 3 $limit bash tools/check_gpu.sh --stage "$stage" "$capability" </dev/null &
    trap "kill $!; exit 130" INT TERM
    wait $!
    case $? in
      0) outcome=passed ;;
      "$SKIPPED") outcome=skipped ;;
      124 | 137) outcome="STOPPED before its end; run it alone: tools/check_gpu.sh $stage" failed=1 ;;
      *) outcome=FAILED failed=1 ;;
    esac
    outcomes+=("$stage, $((SECONDS - began)) s: $outcome")
  done
  printf '\n== Outcome\n'
  printf '%s\n' "${outcomes[@]}"
  (($#)) || echo "Not run: all-tests, sanitize, commands, benchmarks"
  [ "$capability" = none ] && echo "This was a rehearsal: nothing ran on a card."
  echo "Please send us $report"
  return $failed
}

# A fresh copy of the package, which keeps what earlier stages built.
mkdir -p "$site/opinsum/kernels" || exit
find "$site" -type f ! -name '*.so' -delete
tar -c --exclude __pycache__ --exclude opinsum/kernels --exclude '_cuda*.so' opinsum | tar -x -C "$site"
cp kernels/*.py "$site/opinsum/kernels"
main "$@" 2>&1 | tee --append "$report"
