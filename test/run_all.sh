#!/usr/bin/env bash
# Every test, in four lanes at once. Two mostly wait on real time; the others, which only compute,
# take the processor time that they leave.
set -uo pipefail
cd "$(dirname "$0")/.."
python=.venv/bin/python
export OPENBLAS_NUM_THREADS=1  # its idle threads spin, and take the time of the other lanes
graph=(test/graph test/commissioning test/kills test/sweep test/twin_service)  # to even out the lanes
clients=(test/cli test/operator test/robot test/transport)
timed=(test/api "${clients[@]}" test/console)
driving=(test/behavior test/parking)
rest=(test "${graph[@]/#/--ignore=}" "${timed[@]/#/--ignore=}" "${driving[@]/#/--ignore=}")

# The kernels compile while the linters run.
$python -c 'from uavsim.scenario.runtime.warm_up import warm_up; warm_up()' & kernels=$!
(cd test && "../$python" -m support.warm_models) & models=$!
bash test/lint.sh || { kill $kernels $models 2>/dev/null; exit 1; }
wait $kernels && wait $models || exit
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
trap 'kill -INT $(jobs -p) 2>/dev/null' INT TERM

lane() {
  local name=$1 niceness=$2
  shift 2
  env --default-signal=INT nice -n "$niceness" $python -m pytest -q -p no:cacheprovider --durations=10 "$@" \
    >"$logs/$name" 2>&1
  local status=$?
  echo "==== $name"
  cat "$logs/$name"
  return $status
}

# In parts, since a shared server would idle on, and cost, until its pytest ends.
servers() {
  local status=0 interrupted=2
  lane api 0 test/api || status=$?
  [ $status = $interrupted ] || lane clients 0 "${clients[@]}" || status=$?
  [ $status = $interrupted ] || lane console 0 test/console || status=$?
  return $status
}

echo "Testing in four lanes. Each part reports when it ends, the last within about twenty minutes."
lane graph 0 "${graph[@]}" & lanes=($!)
servers & lanes+=($!)
lane driving 19 "${driving[@]}" & lanes+=($!)
lane computing 19 "${rest[@]}" & lanes+=($!)
failed=0
for pid in "${lanes[@]}"; do wait "$pid" || failed=1; done
grep "^ROS 2: " "$logs/graph"
cat "$logs"/* | grep -E '^[0-9]+ (passed|failed|skipped|errors?).* in [0-9.]+s' | awk '
  { for (i = 2; i <= NF; i++) { word = $i; sub(/,/, "", word); count[word] += $(i - 1) } }
  END { printf "%d passed, %d failed, %d skipped\n", count["passed"],
        count["failed"] + count["error"] + count["errors"], count["skipped"] }'
exit $failed
