#include "collbench/app/strategy_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/app/option_values.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

void settle_limit(ParsedOptions& parsed, const char* option, const Strategy& user,
                  std::vector<std::uint64_t>& limits, std::uint64_t usual) {
  Options& options = parsed.options;
  const bool caps_gradients =
      user.fusion == Fusion::buckets && !options.gradient_bucket_bytes.empty();
  if (parsed.given.contains(option) && !caps_gradients &&
      std::ranges::count(options.launches.strategies, user.name, &Strategy::name) == 0) {
    options.warnings.push_back(
        fmt::format("{} has no effect without --strategy {}", option, user.name));
  }
  if (limits.empty() && options.tuning == Tuning::none) {
    limits = {usual};
  }
}

// What the user has set stays fixed, and the rest is searched.
void widen_for_tuning(ParsedOptions& parsed) {
  Options& options = parsed.options;
  SearchSpace& launches = options.launches;
  if (!parsed.given.contains("--strategy") || options.all_strategies) {
    // Grouped is first, and so is kept where another makes the same plan. Flat storage is no way to
    // launch tensors that are stored apart.
    launches.strategies = {kGrouped, kEach, kFlat, kBucketed, kHybrid};
    options.all_strategies = true;
  }
  if (!parsed.given.contains("--streams")) {
    launches.lanes = {1, 2, 4};
  }
  if (!parsed.given.contains("--graph") && !parsed.given.contains("--cudagraph") &&
      options.allocation == Allocation::once) {
    launches.recorded = {false, true};
  }
}

}  // namespace

OptionGroup strategy_options(Options& options) {
  using Kind = OptionSpec::Kind;
  using Text = const std::string&;
  SearchSpace& launches = options.launches;
  const auto choose_strategies = [&](Text text) {
    const Selection<Strategy> chosen = read_strategies(text);
    launches.strategies = chosen.values;
    options.all_strategies = chosen.all;
  };
  const auto tune = [&options](Tuning tuning) {
    return [&options, tuning](Text text) {
      options.tuning = text == "1" ? std::max(options.tuning, tuning) : options.tuning;
    };
  };
  return {
      "How to launch it",
      {{"--strategy", "LIST",
        "grouped (default), each, flat, bucketed, hybrid, contiguous, or all; several are ranked",
        choose_strategies, Kind::list},
       {"--bucket-size", "BYTES,...", "Where bucketed closes a bucket (25M)",
        [&](Text text) { launches.bucket_bytes = read_byte_list(text); }, Kind::list},
       {"--pack-below", "BYTES,...", "hybrid packs the tensors smaller than this (256K)",
        [&](Text text) { launches.pack_below = read_byte_list(text); }, Kind::list},
       {"--wire-dtype", "TYPE", "Convert to this floating-point type while packing, and back",
        [&](Text text) { options.wire = read_wire_dtype(text); }},
       {"--streams", "N", "Spread the calls over N streams and communicators (1)",
        [&](Text text) { launches.lanes = std::vector{read_count(text, 1, kMaxStreams)}; }},
       {"--graph", "", "Replay a CUDA graph, or MPI persistent requests",
        [&](Text text) { options.graph_launches = text == "1" ? 1 : 0; }, Kind::flag},
       {"-G,--cudagraph", "N", "The same, for N above 0",
        [&](Text text) { options.graph_launches = read_count(text, 0, kMaxRepeats); }},
       {"--tune", "", "Search those of these settings that are not given, and print the best",
        tune(Tuning::search), Kind::flag},
       {"--tune-exhaustive", "", "The same, but measure and rank every candidate in full",
        tune(Tuning::exhaustive), Kind::flag}}};
}

void settle_strategies(ParsedOptions& parsed) {
  Options& options = parsed.options;
  SearchSpace& launches = options.launches;
  launches.recorded = {options.graph_launches > 0};
  if (options.tuning != Tuning::none) {
    widen_for_tuning(parsed);
  }
  settle_limit(parsed, "--bucket-size", kBucketed, launches.bucket_bytes, kDefaultBucketBytes);
  settle_limit(parsed, "--pack-below", kHybrid, launches.pack_below, kDefaultPackBelow);
  if (options.wire && options.dtypes.values == std::vector{*options.wire}) {
    options.warnings.push_back(
        fmt::format("--wire-dtype has no effect: the tensors are {} already; -d sets their type",
                    info(*options.wire).name));
  }
}

}  // namespace collbench
