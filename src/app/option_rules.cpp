// How options bear on each other.

#include <fmt/format.h>

#include "collbench/app/link_options.hpp"
#include "collbench/app/model_layouts.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/option_table.hpp"
#include "collbench/app/step_options.hpp"
#include "collbench/app/strategy_options.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// Scripts give every program the same options, so one that has no meaning here is no error.
void drop_what_does_not_apply(Options& options) {
  const Collective& collective = describe(options.collective);
  if (!collective.reduces && options.reductions.values != std::vector{Reduction::sum}) {
    options.warnings.push_back(
        fmt::format("--op has no effect: {} does not reduce", collective.name));
    options.reductions = {{Reduction::sum}};
  }
  if (!collective.rooted && options.roots.values != std::vector{0}) {
    options.warnings.push_back(
        fmt::format("--root has no effect: {} has no root", collective.name));
    options.roots = {{0}};
  }
}

void settle_sweep(ParsedOptions& parsed) {
  Options& options = parsed.options;
  const auto has = [&](const char* option) { return parsed.given.contains(option); };
  if (!options.sweep) {
    return;
  }
  if ((!options.layouts.empty() || has("--model")) && !has("--minbytes") && !has("--maxbytes")) {
    throw InputError(
        "-f, -i and -m shape a sweep and not a layout; add -b and -e, or write N@SIZE for N "
        "tensors");
  }
  if (has("--stepfactor") && has("--stepbytes")) {
    throw InputError("-f and -i both set the sweep's step; drop one of them");
  }
  if (!has("--stepfactor") && !has("--stepbytes") &&
      options.sweep->min_bytes < options.sweep->max_bytes) {
    options.warnings.emplace_back(
        "the sweep adds 1 MiB at each step, as in nccl-tests; -f 2 doubles instead");
  }
}

void settle_pacing(ParsedOptions& parsed) {
  Options& options = parsed.options;
  const bool pipelined = options.pacing.method == TimingMethod::pipelined;
  if (!pipelined && parsed.given.contains("--depth")) {
    throw InputError("--depth counts the batches of a pipelined repeat; add --timing pipelined");
  }
  if (pipelined && options.allocation == Allocation::per_repeat) {
    throw InputError(
        "--timing pipelined leaves no pause in which to free the buffers of --alloc per-repeat; "
        "drop one of them");
  }
  if (pipelined && !parsed.given.contains("--depth")) {
    options.pacing.depth = kDefaultDepth;
  }
  if (options.graph_launches > 1) {
    options.warnings.push_back(fmt::format(
        "-G {0} is taken as --graph; --timing pipelined --depth {0} replays it back to back",
        options.graph_launches));
  }
}

void settle_overlap(const Options& options) {
  if (options.overlap_us && options.pacing.method == TimingMethod::pipelined) {
    throw InputError(
        "--overlap times one batch beside its compute; drop it, or --timing pipelined");
  }
}

}  // namespace

void settle(ParsedOptions& parsed, const Program& program) {
  Options& options = parsed.options;
  drop_what_does_not_apply(options);
  if (options.backend == BackendChoice::mpi && !options.devices.empty()) {
    throw InputError("--devices chooses GPUs for NCCL; drop it, or --backend mpi");
  }
  if (options.groups.kind == GroupSpec::Kind::list && options.groups.numbers.size() == 1) {
    options.warnings.push_back(
        fmt::format("--groups {0} runs rank {0} alone; size:K makes groups of K ranks",
                    options.groups.numbers[0]));
  }
  if (options.dry_run && options.output.format != Format::console) {
    options.warnings.emplace_back("--dry-run prints text, whatever --benchmark_format says");
  }
  if (program.kind == Program::Kind::step) {
    return settle_step(parsed);
  }
  settle_model(parsed);
  settle_strategies(parsed);
  settle_overlap(options);
  if (program.kind == Program::Kind::links) {
    return settle_links(options);
  }
  if (options.compat) {
    return settle_as_nccl_tests(parsed);
  }
  settle_sweep(parsed);
  settle_pacing(parsed);
  if (options.layouts.empty() && !options.sweep && options.source.model.empty()) {
    options.layouts.push_back(preset_layout(kDefaultPreset).value());
  }
  if (!parsed.given.contains("--placement")) {
    options.placements = {{usual_placement(options.collective)}};
  }
}

}  // namespace collbench
