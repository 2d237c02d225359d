#include "collbench/sources/options/model_options.hpp"
#include "collbench/sources/models/config.hpp"

#include <fmt/format.h>

#include "collbench/base/errors.hpp"
#include "collbench/sources/models/model_source.hpp"
#include "collbench/sources/models/presets.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/sources/traces/job.hpp"

namespace collbench {
namespace {

Scheme read_scheme(std::string_view text) {
  Choices<Scheme> choices;
  for (const std::string_view name : kSchemeNames) {
    choices.emplace_back(name, static_cast<Scheme>(choices.size()));
  }
  return choose(text, choices);
}

}  // namespace

std::vector<OptionSpec> model_options(ModelOptions& options) {
  return {
      option("--model", "NAME|PATH",
             "A config.json, safetensors (file, index or folder), a CSV of names and shapes, or: " +
                 preset_model_names(),
             options.model, read_name),
      option("--shard", "SCHEME", "How the model is spread: zero3, fsdp1, fsdp2, ddp or none",
             options.scheme, read_scheme)};
}

OptionSpec step_option(TraceSource& source) {
  return count<int>("--step", "Only the trace's ProfilerStep#N (all steps)", source.step, 0,
                    INT_MAX);
}

std::vector<OptionSpec> trace_options(ModelOptions& options) {
  return {option("--trace", "PATH",
                 "A step file, a trace or an NCCL log, or a folder with one for each rank",
                 options.trace.path, read_name),
          step_option(options.trace),
          option("--trace-process", "HOST[:PID]",
                 "Whose calls to take from an NCCL log (the first to make one)",
                 options.trace.process, read_name)};
}

void require_model_or_trace(const std::set<std::string>& given, bool takes_traces) {
  if (!given.contains("--trace")) {
    if (!given.contains("--model")) {
      throw InputError("give --model with a path or one of {}{}", preset_model_names(),
                       takes_traces ? "; or --trace FILE" : "");
    }
    for (const char* option : {"--trace-process", "--step"}) {
      if (given.contains(option)) {
        throw InputError("{} is for --trace; drop it", option);
      }
    }
    return;
  }
  for (const char* option : {"--model", "--shard", "--dtype", "--op", "--bucket-size"}) {
    if (given.contains(option)) {
      throw InputError("a trace has its own collectives, types and sizes; drop {} or --trace",
                       option);
    }
  }
}

std::vector<std::string> input_files(const ModelOptions& options,
                                     const std::vector<LayoutSpec>& layouts) {
  std::vector<std::string> files = files_of_model(options.model);
  append(files, trace_files_at(options.trace.path));
  append(files, mapped(layouts, &LayoutSpec::file));
  return files;
}

Scheme settle_scheme(const ModelOptions& options, Scheme usual, std::vector<std::string>& notes) {
  if (!options.scheme) {
    notes.push_back(fmt::format("no --shard is given, so it is {}", name_of(usual)));
  }
  return options.scheme.value_or(usual);
}

DType settle_dtype(const ModelOptions& options, const Model& model,
                   std::vector<std::string>& notes) {
  // A checkpoint may store its weights in 8 bits, which is not the type of its activations.
  const auto own = options.parallel.framework && !model.config.empty()
                       ? ModelConfig(parse_json(model.config)).dtype()
                       : model.dtype;
  if (own) {
    notes.push_back(
        fmt::format("the type is the model's own, {}; -d gives another", info(*own).name));
  }
  return own.value_or(options.parallel.framework ? DType::bfloat16 : DType::float16);
}

void mind_bucket_unit(std::uint64_t bucket_bytes, std::vector<std::string>& notes) {
  constexpr std::uint64_t kSmallestLikely = 1024;
  if (bucket_bytes < kSmallestLikely) {
    notes.push_back(
        fmt::format("--bucket-size {0} is in bytes; bucket_cap_mb={0} is {0}M", bucket_bytes));
  }
}

}  // namespace collbench
