#include <fmt/format.h>

#include "collbench/sources/traces/replay.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/model_request.hpp"

namespace collbench {
namespace {

void add_line(std::string& text, const Operation& operation) {
  fmt::format_to(std::back_inserter(text), "{} {} {}\n", describe(operation.collective).name,
                 info(operation.dtype).name, operation.size.largest());
}

CommandOutput trace_operations(const ModelRequest& request) {
  Trace trace = read_trace(request.source.trace);
  request.ranks ? fit_to_ranks(trace, *request.ranks) : note_group_sizes(trace);
  CommandOutput output{.notes = trace.notes};
  for (const TracedOperation& each : trace.operations) {
    add_line(output.text, each.operation());
  }
  return output;
}

CommandOutput model_operations(const ModelRequest& request) {
  CommandOutput output;
  const ShardedModel sharded = request.load(output.notes);
  for (const Operation& call : step_of(sharded.model, sharded.sharding).calls()) {
    add_line(output.text, call);
  }
  return output;
}

}  // namespace

CommandOutput ops_command(const std::vector<std::string>& command) {
  ModelRequest request;
  const ParsedCommand parsed = parse_options(
      {.name = "collbench ops",
       .purpose = "Lists collectives in the order of issue, as COLLECTIVE DTYPE SIZE: those of a "
                  "trace, or of a model's training step.",
       .examples = "Examples:\n"
                   "  collbench ops --trace rank0.pt.trace.json.gz\n"
                   "  collbench ops --model gpt2 --shard fsdp2 --ranks 8 -d bf16",
       .groups = {{"A trace", trace_options(request.source)}, request.options()}},
      command);
  if (!parsed.reply.empty()) {
    return {parsed.reply};
  }
  require_model_or_trace(parsed.given, true);
  return request.source.model.empty() ? trace_operations(request) : model_operations(request);
}

}  // namespace collbench
