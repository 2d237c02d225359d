#include "collbench/app/step_options.hpp"

#include <fmt/format.h>

#include "collbench/app/model_layouts.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {

// A step is long, and each turn already starts with one that is not timed.
void use_step_defaults(Options& options) {
  options.runs_steps = true;
  options.schedule.warmups = 0;
  options.schedule.fewest_repeats = 6;
}

std::vector<OptionGroup> step_option_table(ParsedOptions& parsed) {
  std::vector<OptionGroup> groups = some_options(
      parsed,
      {{"--model", ""},
       {"--shard", "How it is spread: zero3, fsdp1, fsdp2 (default), ddp or none"},
       {"--dtype", "The type of parameters and gradients (the model's own, or float16)"},
       {"--op", "The gradients' reduction: sum (default) or avg"},
       {"--bucket-size", "The cap of ddp's or zero3's gradient buckets; several are ranked"},
       {"--tune", "Search ddp's bucket size, and print the best"},
       {"--tune-exhaustive", ""},
       {"--overlap",
        "Also time US microseconds of compute in a step, alone and with its collectives"},
       {"--groups", ""},
       {"--warmup", "Untimed steps after the first (0)"},
       {"--repeat", "Timed steps (6 or more, until the median is known to 2%)"},
       {"--profile", ""},
       {"--dry-run", ""},
       {"--benchmark_repetitions", ""},
       {"--benchmark_enable_random_interleaving", ""},
       {"--benchmark_filter", ""}});
  for (OptionSpec& spec : trace_options(parsed.options.source)) {
    groups.front().options.push_back(std::move(spec));
  }
  return groups;
}

void settle_step(ParsedOptions& parsed) {
  Options& options = parsed.options;
  require_model_or_trace(parsed.given, true);
  const bool tunes = options.tuning != Tuning::none;
  if (!options.source.model.empty()) {
    options.source.scheme =
        settle_scheme(options.source, tunes ? Scheme::ddp : Scheme::fsdp2, options.warnings);
    leave_to_the_model(parsed, has_buckets(*options.source.scheme));
  }
  if (tunes && options.source.scheme != Scheme::ddp) {
    throw InputError(
        "--tune finds DDP's bucket size, so it needs --model and --shard ddp; to tune how a unit "
        "is launched, use bench_allgather --model M --tune");
  }
  if (tunes && !options.overlap_us) {
    options.warnings.emplace_back(
        "without --overlap no compute hides the early buckets, which favours large ones");
  }
  if (parsed.given.contains("--bucket-size") && options.gradient_bucket_bytes.empty()) {
    options.warnings.push_back(fmt::format("--bucket-size has no effect: {} has no buckets",
                                           name_of(options.source.scheme.value())));
  }
}

}  // namespace collbench
