// How options bear on each other.

#include <fmt/format.h>

#include <algorithm>

#include "collbench/app/options/draft.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/core/measure/comparison.hpp"
#include "collbench/core/workload/buckets.hpp"

namespace collbench {
namespace {

void refuse_if(bool contradicts, const char* message) {
  if (contradicts) {
    throw InputError(message);
  }
}

// Scripts give every program the same options, so one that has no meaning here is no error.
void drop_what_does_not_apply(Draft& draft, const Collective& collective) {
  if (!collective.reduces && draft.reductions.values != std::vector{Reduction::sum}) {
    draft.notes.push_back(fmt::format("--op has no effect: {} does not reduce", collective.name));
    draft.reductions = {{Reduction::sum}};
  }
  if (!collective.rooted && draft.roots.values != std::vector{0}) {
    draft.notes.push_back(fmt::format("--root has no effect: {} has no root", collective.name));
    draft.roots = {{0}};
  }
}

// The type is left open until the model is read.
void take_model_settings(Draft& draft, bool sizes_gradient_buckets) {
  if (!draft.has("--dtype")) {
    draft.dtypes.values.clear();
  }
  if (sizes_gradient_buckets && draft.has("--bucket-size")) {
    draft.gradient_bucket_bytes = draft.launches.bucket_bytes;
    mind_bucket_unit(draft.gradient_bucket_bytes.front(), draft.notes);
  }
}

// `bucketed` is the schemes whose gradient buckets this program can size.
Scheme complete_model(Draft& draft, Scheme usual, std::initializer_list<Scheme> bucketed) {
  const Scheme scheme = settle_scheme(draft.source, usual, draft.notes);
  draft.source.scheme = scheme;
  take_model_settings(draft, std::ranges::count(bucketed, scheme) > 0);
  return scheme;
}

void complete_model_layouts(Draft& draft, const Collective& collective) {
  if (draft.source.model.empty()) {
    return refuse_if(draft.has("--shard"),
                     "--shard says how a model is spread; add --model, or drop it");
  }
  const Scheme scheme =
      complete_model(draft, collective.sharded ? Scheme::fsdp2 : Scheme::ddp, {Scheme::ddp});
  if (collective.sharded && collective.exchanges) {
    draft.notes.emplace_back(
        "these are the model's weights, and not expert dispatch, whose sizes follow from the "
        "tokens and the hidden size; give those with --sizes");
  }
  if (collective.sharded != splits_parameters(scheme)) {
    draft.notes.push_back(fmt::format("{} gives {}, and {} takes each as {}", name_of(scheme),
                                      collective.sharded ? "whole tensors" : "shards",
                                      collective.name,
                                      collective.sharded ? "one rank's part" : "a whole tensor"));
  }
}

// Settings that the user gave stay fixed, and the tuner searches the rest.
void widen_for_tuning(Draft& draft) {
  SearchSpace& launches = draft.launches;
  if (!draft.has("--strategy") || draft.all_strategies) {
    // Of strategies that make the same plan the first is kept, so the default leads. Contiguous is
    // left out, because it changes how the tensors are stored and not how they are launched.
    launches.strategies = {kGrouped, kEach, kFlat, kBucketed, kHybrid};
    draft.all_strategies = true;
  }
  if (draft.program.kind == Program::Kind::step) {
    return;  // A trace has one stream, and its search is only about what to fuse.
  }
  if (!draft.has("--streams")) {
    launches.lanes = {1, 2, 4};
  }
  if (!draft.has("--graph") && !draft.has("--cudagraph") && draft.allocation == Allocation::once) {
    launches.recorded = {false, true};
  }
}

void complete_strategies(Draft& draft) {
  SearchSpace& launches = draft.launches;
  const auto note_if_unused = [&](const char* option, const Strategy& user) {
    if (draft.has(option) &&
        std::ranges::count(launches.strategies, user.name, &Strategy::name) == 0) {
      draft.notes.push_back(
          fmt::format("{} has no effect without --strategy {}", option, user.name));
    }
  };
  if (draft.tuning != Tuning::none) {
    widen_for_tuning(draft);
  } else {
    launches.bucket_bytes.resize(std::max<std::size_t>(launches.bucket_bytes.size(), 1),
                                 kDefaultBucketBytes);
    launches.pack_below.resize(std::max<std::size_t>(launches.pack_below.size(), 1),
                               kDefaultPackBelow);
  }
  if (draft.gradient_bucket_bytes.empty()) {
    note_if_unused("--bucket-size", kBucketed);
  }
  note_if_unused("--pack-below", kHybrid);
  if (draft.wire && draft.dtypes.values == std::vector{*draft.wire}) {
    draft.notes.push_back(
        fmt::format("--wire-dtype has no effect: the tensors are {} already; -d sets their type",
                    info(*draft.wire).name));
  }
}

void complete_sizes(Draft& draft) {
  const bool has_layouts = !draft.layouts.empty() || draft.has("--model") || draft.has("--matrix");
  if (!draft.sweep) {
    if (!has_layouts) {
      draft.layouts.push_back(preset_layout(kDefaultPreset).value());
    }
    return;
  }
  refuse_if(has_layouts && !draft.has("--minbytes") && !draft.has("--maxbytes"),
            "-f, -i and -m shape a sweep and not a layout; add -b and -e, or write N@SIZE for N "
            "tensors");
  refuse_if(draft.has("--stepfactor") && draft.has("--stepbytes"),
            "-f and -i both set the sweep's step; drop one of them");
  if (!draft.has("--stepfactor") && !draft.has("--stepbytes") &&
      draft.sweep->min_bytes < draft.sweep->max_bytes) {
    draft.notes.emplace_back(
        "the sweep adds 1 MiB at each step, as in nccl-tests; -f 2 doubles instead");
  }
}

void complete_pacing(Draft& draft) {
  const bool pipelined = draft.pacing.method == TimingMethod::pipelined;
  refuse_if(pipelined && draft.overlap_us,
            "--overlap times one batch beside its compute; drop it, or --timing pipelined");
  refuse_if(!pipelined && draft.has("--depth"),
            "--depth counts the batches of a pipelined repeat; add --timing pipelined");
  refuse_if(pipelined && draft.allocation == Allocation::per_repeat,
            "--timing pipelined leaves no pause in which to free the buffers of --alloc "
            "per-repeat; drop one of them");
  if (pipelined && !draft.has("--depth")) {
    draft.pacing.depth = kDefaultDepth;
  }
  if (draft.graph_launches > 1) {
    draft.notes.push_back(fmt::format(
        "-G {0} is taken as --graph; --timing pipelined --depth {0} replays it back to back",
        draft.graph_launches));
  }
}

void complete_collective(Draft& draft, const Collective& collective) {
  drop_what_does_not_apply(draft, collective);
  refuse_if(draft.has("--skew") && draft.has("--matrix"),
            "a matrix has its own skew; drop --skew, or give --sizes in place of --matrix");
  complete_model_layouts(draft, collective);
  complete_strategies(draft);
  if (draft.compat) {
    return translate_nccl_tests_options(draft);
  }
  complete_sizes(draft);
  complete_pacing(draft);
}

void complete_trace(Draft& draft) {
  std::vector<Strategy>& strategies = draft.launches.strategies;
  if (!draft.has("--strategy")) {
    strategies = {kEach};
  }
  refuse_if(std::erase(strategies, kContiguous) > 0 && !draft.all_strategies,
            "--strategy contiguous needs the tensors stored flat, which a trace's are not; use "
            "flat, which packs them");
  complete_strategies(draft);
}

void complete_step(Draft& draft) {
  // With a trace, --bucket-size belongs to --strategy bucketed and says nothing about a model.
  std::set<std::string> about_the_source = draft.given;
  about_the_source.erase("--bucket-size");
  require_model_or_trace(about_the_source, true);
  settle_parallel(draft.source.parallel, draft.given, draft.notes);
  if (draft.has("--trace")) {
    return complete_trace(draft);
  }
  refuse_if(draft.has("--strategy") || draft.has("--pack-below"),
            "--strategy and --pack-below fuse the calls of a --trace, and a model's step is fused "
            "as its framework does it; drop them, or write the step with collbench ops --format "
            "json and give that file to --trace");
  if (draft.source.parallel.framework) {
    return take_model_settings(draft, true);
  }
  const bool tunes = draft.tuning != Tuning::none;
  const Scheme scheme =
      complete_model(draft, tunes ? Scheme::ddp : Scheme::fsdp2, {Scheme::ddp, Scheme::zero3});
  if (draft.has("--bucket-size") && !has_buckets(scheme)) {
    draft.notes.push_back(
        fmt::format("--bucket-size has no effect: {} has no buckets", name_of(scheme)));
  }
  refuse_if(tunes && scheme != Scheme::ddp,
            "--tune finds DDP's bucket size, so it needs --model and --shard ddp; to tune how a "
            "unit is launched, use bench_allgather --model M --tune");
  if (tunes && !draft.overlap_us) {
    draft.notes.emplace_back(
        "without --overlap no compute hides the early buckets, which favours large ones");
  }
}

void complete_library_tuning(Draft& draft) {
  const SearchSpace& launches = draft.launches;
  const std::array counts{draft.dtypes.values.size(),         draft.reductions.values.size(),
                          draft.roots.values.size(),          draft.placements.values.size(),
                          draft.gradient_bucket_bytes.size(), most_ways_to_launch(launches)};
  refuse_if(
      std::ranges::max(counts) > 1 || draft.roots.all,
      "--tune-library tunes one workload; give one type, reduction, root, placement, strategy "
      "and bucket size");
  refuse_if(draft.overlap_us.has_value(),
            "--tune-library times the communication alone; drop --overlap, or rank the settings "
            "beside the compute with --ctas all --overlap");
  refuse_if(draft.repetitions > 1 || draft.schedule.profile,
            "--tune-library has rounds of its own; drop --benchmark_repetitions and --profile");
  refuse_if(draft.schedule.repeats.value_or(kComparisonRounds) < kComparisonRounds,
            "--tune-library needs 6 rounds to tell a gain from noise; raise -n, or drop it");
  if (draft.schedule.checks == 0) {
    draft.notes.emplace_back("--check 0 has no effect: a forced setting can corrupt data");
    draft.schedule.checks = 1;
  }
  if (draft.tuning_folder->empty()) {
    draft.tuning_folder = fmt::format("tuned-{}", draft.program.subject);
  }
}

void check_links(const Draft& draft) {
  refuse_if(draft.layouts.size() > 1 || draft.dtypes.values.size() > 1,
            "a run makes one matrix; give --sizes once, and -d one type");
  refuse_if(draft.has("--groups") && draft.groups.kind != GroupSpec::Kind::list,
            "--groups: bench_links pairs the ranks itself; list them, as in 0,8,16");
}

// scripts/suite gives every program the same options, so those without a meaning here get a note.
void complete_check(Draft& draft) {
  refuse_if(draft.layouts.size() > 1 || draft.dtypes.values.size() > 1,
            "a check has one size and one type; give --sizes once, and -d one type");
  refuse_if(draft.output.format == Format::csv || draft.output.file_format == Format::csv,
            "a verdict has no CSV form; use json or console");
  refuse_if(draft.has("--shard") && !draft.has("--model"),
            "--shard says how a model is spread; add --model, or drop it");
  if (draft.has("--model")) {
    draft.source.scheme = settle_scheme(draft.source, Scheme::fsdp2, draft.notes);
  }
  if (draft.has("--groups")) {
    draft.notes.emplace_back("--groups has no effect: a check covers every rank");
    draft.groups = {};
  }
  if (draft.schedule.checks == 0) {
    draft.notes.emplace_back("--check 0 has no effect: a check always validates its data");
    draft.schedule.checks = 1;
  }
}

// FSDP2 gives its collectives priority over the compute, and DDP, FSDP1 and DeepSpeed do not. A
// layout of shards is taken to be FSDP2's, which is also the default with --model.
bool follows_fsdp2(const Draft& draft) {
  const std::optional<CollectiveId> collective = draft.program.collective;
  if (draft.source.parallel.framework) {
    return draft.source.parallel.framework == FrameworkId::torchtitan;
  }
  return draft.source.scheme
             ? draft.source.scheme == Scheme::fsdp2
             : collective == CollectiveId::allgather || collective == CollectiveId::reducescatter;
}

}  // namespace

void complete_request(Draft& draft) {
  refuse_if(draft.backend == BackendChoice::mpi && !draft.devices.empty(),
            "--devices chooses GPUs for NCCL; drop it, or --backend mpi");
  if (draft.groups.kind == GroupSpec::Kind::list && draft.groups.numbers.size() == 1) {
    draft.notes.push_back(
        fmt::format("--groups {0} runs rank {0} alone; size:K makes groups of K ranks",
                    draft.groups.numbers[0]));
  }
  if (draft.dry_run && draft.output.format != Format::console) {
    draft.notes.emplace_back("--dry-run prints text, whatever --benchmark_format says");
  }
  refuse_if(draft.tuning != Tuning::none && (draft.tuning_folder || draft.forces_library()),
            "--tune searches how to launch, under the library's defaults; run it apart from "
            "--tune-library, --algo, --proto and --ctas");
  draft.ranks_to_start = draft.gpus * draft.threads;
  draft.launches.recorded = {draft.graph_launches > 0};
  if (draft.program.collective) {
    complete_collective(draft, describe(*draft.program.collective));
  } else if (draft.program.kind == Program::Kind::step) {
    complete_step(draft);
  } else if (draft.program.kind == Program::Kind::check) {
    complete_check(draft);
  } else {
    check_links(draft);
  }
  if (draft.tuning_folder) {
    complete_library_tuning(draft);
  }
  draft.nccl.stream_priority = draft.overlap_us && follows_fsdp2(draft) ? -1 : 0;
}

}  // namespace collbench
