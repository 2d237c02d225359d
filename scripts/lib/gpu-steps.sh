# shellcheck shell=bash disable=SC2154
# The steps of scripts/gpu-check, which sets the variables and the functions that are used here.
# What shows the most comes first, should the machine be taken away.

# show RANKS PROGRAM OPTION...: its table goes into the summary.
show() {
  on_ranks "$1" "$programs$2" "${@:3}"
  tee -a "$out/summary.txt" <"$build/step.txt"
}

# On a shared GPU every collective waits for time slices, so thousands of them would take minutes.
check_conformance() {
  local filter='*'
  (($1 <= gpus)) || filter='-Many/*:Launches/*:LoneTensors/*:RootsAndAverages/*:Seeded/*/1??'
  on_ranks "$1" "$conformance" --gtest_brief=1 "--gtest_filter=$filter"
}

# check_speed RANKS PART [OPTION...]: a missed target counts as a failure.
check_speed() {
  local rehearsal=()
  ! $rehearse || rehearsal=(--rehearse)
  excuse='python3.*No such file' step 600 scripts/speed-check --build "$build" "${rehearsal[@]}" \
    --ranks "$1" --only "${@:2}"
  tee -a "$out/summary.txt" <"$build/step.txt"
}

# nccl-tests must load the NCCL that we do, which may be a wheel's. Its real folder could bring
# another MPI along.
check_beside_nccl_tests() {
  local folder=$root/$build/nccl
  mkdir -p "$folder"
  ln -sf "$(sed -n 's/^NCCL_LIBRARY:[A-Z]*=//p' "$build/CMakeCache.txt")" "$folder/libnccl.so.2"
  LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder \
    check_speed "$gpus" nccl-tests --nccl-tests "$nccl_tests"
}

check_main_job() {
  step 60 "${programs}allgather" --version
  tee -a "$out/summary.txt" <"$build/step.txt"
  for collective in allgather allreduce; do
    show "$peers" $collective --sizes "$main_job_sizes" \
      "--benchmark_out=${out#"$root/"}/$collective.json"
  done
  check_speed 1 gpu
  if [[ -n $nccl_tests ]]; then
    check_beside_nccl_tests
  else
    record "not run: nccl-tests beside --compat; --nccl-tests gives its folder"
  fi
}

check_launches() {
  show "$peers" allgather --sizes 256@320 --strategy all --bucket-size 64K --pack-below 4K -n 12
  show "$peers" allreduce --layout gpt-layer --streams 4 --strategy each,bucketed --wire-dtype bf16 \
    -d float -o avg -n 6
  show "$peers" allreduce --sizes 16@4K --tune -n 6
  show "$gpus" allgather --placement out --graph --overlap 2000 -n 6
  show "$peers" reducescatter --sizes 1M,320 --alloc per-repeat -c 2 -w 1 -n 6
  show "$peers" sendrecv -b 1K -e 1M -f 32 -m 2 --timing pipelined --depth 4 -n 6
  show "$peers" alltoall --compat nccl-tests -b 1K -e 16M -f 8 -G 2
  # Sweeps, since NCCL holds on to the memory of graphs and registrations from case to case.
  show "$peers" allreduce -b 1K -e 16M -f 8 --graph -n 6
  excuse='needs NCCL' show "$peers" allreduce -b 1K -e 16M -f 8 -R 1 -n 6
  NCCL_CHECK_POINTERS=1 show "$peers" allgather --sizes 5,0 -n 6
  NCCL_ALGO=PAT excuse='no algorithm\|[Uu]nrecognized' show "$peers" allgather --sizes 1M -n 6
  excuse='needs NCCL' show "$peers" allgather --sizes 1M,4K -R 2 -n 6
}

check_placement() {
  for collective in broadcast reduce gather scatter; do
    show "$peers" $collective --sizes 1M,320 -r 1 --placement both -n 6
  done
  show "$gpus" allreduce --sizes 1M --devices "$(seq -s , $((gpus - 1)) -1 0)" -n 6
  show 4 allreduce --sizes 1M --groups stride:2 -n 6
  show "$peers" allgather --model gpt2 --shard zero3 --dry-run -T 60
}

check_drop_in() {
  local sweep=(--compat nccl-tests -b 1K -e 16M -f 8)
  step 300 "${programs}allreduce" "${sweep[@]}" -g "$peers" -t 1 -N 2 --backend nccl --share-gpu
  tee -a "$out/summary.txt" <"$build/step.txt"
  NCCL_TESTS_SPLIT_MASK=0x1 show 4 allgather "${sweep[@]}" -z 1
}

check_diagnosis() {
  show "$peers" allreduce --sizes 1M -n 12 --per-rank
  show $((gpus > 3 ? gpus : 3)) links --sizes 4MiB -n 2
  # The sizes are the usual ones only where the times mean something.
  local size=(--sizes 1MiB)
  $rehearse || ((gpus < 2)) || size=()
  show "$peers" check "${size[@]}" --model gpt2 --duration 5s
  # At this size nothing is held against the figures, so they need not be this machine's.
  show "$peers" check --sizes 1MiB --hardware h100 --expect-link 400Gb \
    --exclude-file "$build/exclude.txt" --prometheus "$build/check.prom"
  show "$peers" step --model resnet50 --shard fsdp2 --overlap -n 6
  show 2 step --trace tests/fuzz/seeds/trace/profiler_nccl.json -n 6
  local small_calls=$build/small-calls.log count
  for count in 64 64 320 65536 262144 64; do
    echo "h:1:1 [0] NCCL INFO AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x1 count $count" \
      "datatype 7 op 0 root 0 comm 0x2 [nranks=2] stream 0x3"
  done >"$small_calls"
  show 2 step --trace "$small_calls" --strategy all --bucket-size 1K --pack-below 4K -n 6
}

# Three ranks, so that each has peers with different counts. Some pairs send nothing.
check_uneven_all_to_all() {
  local matrix=$build/matrix.csv perf=$build/bin/nccl-tests/alltoallv_perf
  printf '%s\n' 0,1048576,336 4096,64,0 0,262144,0 >"$matrix"
  show 3 alltoallv --matrix "$matrix" -n 6
  show 3 alltoallv --matrix "$matrix" --graph -n 6
  show "$peers" alltoallv --sizes 1M,320 --skew 1.5 -n 6
  if $rehearse; then
    # A program takes nccl-tests' flags when it is called by that tool's name for it.
    perf=$build/alltoallv_perf
    ln -sf "$root/${programs}alltoallv" "$perf"
  fi
  on_ranks "$peers" "$perf" -b 1K -e 16M -f 8
  tee -a "$out/summary.txt" <"$build/step.txt"
  NCCL_TESTS_ALLTOALLV_MATRIX_FILE=$matrix on_ranks 3 "$perf"
  tee -a "$out/summary.txt" <"$build/step.txt"
}

# Overlapping groups of two sizes, an uneven all-to-all, and a send with its receive.
check_step_file() {
  local file=$build/step-file.json
  cat >"$file" <<'END'
{"ranks": 3, "calls": {
 "0": [
  {"collective": "allgather", "dtype": "bfloat16", "count": 65536, "group": [0, 1], "kind": "tp"},
  {"collective": "send", "dtype": "bfloat16", "count": 4096, "peer": 2, "kind": "pp"},
  {"collective": "allreduce", "dtype": "float32", "count": 262144, "kind": "dp"}],
 "1": [
  {"collective": "allgather", "dtype": "bfloat16", "count": 65536, "group": [0, 1], "kind": "tp"},
  {"collective": "alltoallv", "dtype": "bfloat16", "count": [84, 0], "group": [1, 2], "kind": "ep"},
  {"collective": "allreduce", "dtype": "float32", "count": 262144, "kind": "dp"}],
 "2": [
  {"collective": "alltoallv", "dtype": "bfloat16", "count": [52, 7], "group": [1, 2], "kind": "ep"},
  {"collective": "recv", "dtype": "bfloat16", "count": 4096, "peer": 0, "kind": "pp"},
  {"collective": "allreduce", "dtype": "float32", "count": 262144, "kind": "dp"}]}}
END
  show 3 step --trace "$file" --per-rank -n 6
  show 3 step --trace "$file" --graph -n 6
  show "$peers" step --model resnet50 --shard ddp --graph --per-rank -n 6
}

# Each framework's step on several communicators, and with --overlap on several streams.
check_parallel_steps() {
  local config=$build/tiny-mixtral.json
  cat >"$config" <<'END'
{"model_type": "mixtral", "hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 7,
 "num_attention_heads": 8, "num_key_value_heads": 4, "vocab_size": 1024, "num_local_experts": 4}
END
  local tiny=(step --model "$config" -n 2)
  show 4 "${tiny[@]}" --framework megatron --pp 2 --virtual-stages 2 --uneven-stages --dp 2 --ep 2 \
    --skew 1.5 --seq-len 64 --micro-batch 2 --microbatches 2 --distributed-optimizer \
    --overlap-grad-reduce --overlap 5000
  show 4 "${tiny[@]}" --tp 2 --sequence-parallel --cp 2 --recompute full --seq-len 64 --overlap 5000
  show 4 "${tiny[@]}" --fsdp 2 --dp 2 --seq-len 64 --overlap 5000 --graph
  show 2 "${tiny[@]}" --framework vllm --tp 2 --batch 1,32
}

# expect_choices CHOICE...: how each of the last step's rows must begin its algo/proto/channels.
expect_choices() {
  if grep -q 'choice of algorithm is not shown' "$build/step.txt"; then
    record "not run: a check of what NCCL chose, which needs NCCL 2.27.5"
    return
  fi
  awk '$(NF ? NF - 1 : 0) == "ok" { printf "%s ", $NF }' "$build/step.txt" >"$build/choices.txt"
  step 10 grep -x "$(printf '%s[^ ]* ' "$@")" "$build/choices.txt"
}

# It takes the file that check_step_file has written.
check_library_tuning() {
  local folder=$build/tuned sweep=(allreduce -b 16K -e 4M -f 16 -n 6)
  rm -rf "$folder"
  show "$peers" allreduce --sizes 1M --algo all --proto all -n 6
  show "$peers" allgather --sizes 1M,4K --algo ring,pat --ctas 1,4 --graph -n 6
  show "$peers" allreduce --sizes 1M --algo tree --proto simple --ctas 2 -n 6
  expect_choices tree/simple/2
  show "$peers" allreduce --compat nccl-tests -b 1K -e 16M -f 8 -U 1
  show 3 step --trace "$build/step-file.json" --algo ring,tree --ctas 4 -n 6 \
    --tune-library "$folder/step"
  show "$peers" "${sweep[@]}" --tune-library "$folder"
  # shellcheck disable=SC2016
  on_ranks "$peers" sh -c '. "$0" && exec "$@"' "$folder/env.sh" "$programs${sweep[0]}" "${sweep[@]:1}"
  # Whatever the search has advised, the plugin must get these past NCCL's own choice.
  printf '%s\n' allreduce,0,65536,tree,simple,1,-1,-1 allreduce,65537,1048576,ring,ll,2,-1,-1 \
    allreduce,1048577,8388608,tree,ll,0,-1,-1 >"$folder/planted.conf"
  NCCL_TUNER_PLUGIN=$(echo "$root/$build"/lib*/collbench/libnccl-tuner-collbench.so) \
    NCCL_TUNER_CONFIG_FILE=$folder/planted.conf show "$peers" "${sweep[@]}"
  expect_choices tree/simple/1 ring/ll/2 tree/ll
}

check_timeline() {
  local profiled=("${programs}allgather" --sizes "1M,320" --strategy flat --profile -n 6)
  if ! command -v "${NSYS:-nsys}" >/dev/null; then
    on_ranks "$gpus" "${profiled[@]}"
    record "not run: nsys"
    return
  fi
  rm -rf "$build/profiles"
  on_ranks "$gpus" scripts/profile --out "$build/profiles" "${profiled[@]}"
  step 10 sh -c "ls $build/profiles/*rank0*"
}

check_memory_accesses() {
  if $rehearse || ! command -v compute-sanitizer >/dev/null; then
    record "not run: compute-sanitizer"
    return
  fi
  # NCCL probes for features with calls that it expects to fail.
  excuse='Device not supported' on_ranks 1 compute-sanitizer --error-exitcode=1 \
    --report-api-errors=no "$conformance" --gtest_brief=1 \
    '--gtest_filter=*Validation*:Large*:Matrix/*allreduce*:Wire/*:Seeded/*:Frameworks/*'
}

check_all() {
  peers=$((gpus > 2 ? gpus : 2))
  check_conformance 2
  check_main_job
  check_launches
  check_placement
  check_drop_in
  check_diagnosis
  check_uneven_all_to_all
  check_step_file
  check_parallel_steps
  check_library_tuning
  check_timeline
  on_ranks 4 "$conformance" --gtest_brief=1 '--gtest_filter=Roots/*:Uneven/*' --groups stride:2
  for ranks in 1 3 4; do
    check_conformance $ranks
  done
  check_memory_accesses
}
