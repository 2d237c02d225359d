
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/sources/steps/step_file.hpp"
#include "collbench/sources/traces/replay.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/model_request.hpp"

namespace collbench {
namespace {

struct OpsRequest {
  ModelRequest step;
  std::optional<int> rank;
  bool as_json = false;
};

std::string line_of(const Operation& call) {
  const Collective& collective = describe(call.collective);
  return fmt::format("{} {} {}{}{}\n", collective.name, info(call.dtype).name,
                     format_sizes({call.size}),
                     collective.has_peer ? fmt::format(" peer {}", call.root) : "",
                     call.group ? " group " + joined(*call.group, ",") : "");
}

// The step of ranks that all make these calls together. A trace may have a million calls, so each
// becomes an Operation only while it is printed.
template <typename Calls, typename ToOperation>
std::string on_every_rank(const Calls& calls, ToOperation operation_of, int ranks,
                          const OpsRequest& request) {
  if (request.rank >= ranks) {
    throw InputError("--rank: there is no rank {} among {}; use 0 to {}", *request.rank, ranks,
                     ranks - 1);
  }
  if (!request.as_json) {
    return sum_of(calls, [&](const auto& call) { return line_of(operation_of(call)); });
  }
  const std::vector<int> listed = request.rank ? std::vector{*request.rank} : numbers_below(ranks);
  // Each call of each rank lists its group, at a few bytes for a member.
  if (4.0 * ranks * static_cast<double>(listed.size() * calls.size()) > kMaxLayoutFileBytes) {
    throw InputError(
        "the step file would be past the limit of {} MiB; use fewer --ranks, or --rank "
        "R for one of them",
        kMaxLayoutFileBytes >> 20U);
  }
  StepFile file{ranks};
  for (const int rank : listed) {
    file.calls[rank] =
        mapped(calls, [&](const auto& call) { return FileCall{operation_of(call)}; });
  }
  return step_file_text(file);
}

// A file with every rank is checked as bench_step would check it.
std::string step_in_file(const OpsRequest& request, std::vector<std::string>& notes) {
  const std::string& path = request.step.source.trace.path;
  StepFile file = naming_file(path, [&] {
    StepFile read = parse_step_file(read_text(path), notes);
    if (read.calls.empty() || std::ssize(read.calls) == read.ranks) {
      match_calls(read);
    }
    return read;
  });
  if (request.step.ranks.value_or(file.ranks) != file.ranks) {
    throw InputError("a step file has its own ranks, here {}; drop --ranks", file.ranks);
  }
  if (request.rank) {
    std::erase_if(file.calls, [&](const auto& each) { return each.first != request.rank; });
  }
  if (file.calls.empty()) {
    throw InputError("--rank: {} has no calls for rank {}; name a rank that it has", quote(path),
                     request.rank.value_or(0));
  }
  if (request.as_json) {
    return step_file_text(file);
  }
  if (file.calls.size() > 1) {
    notes.push_back(fmt::format("these are the calls of rank {}; --rank lists another's",
                                file.calls.begin()->first));
  }
  return sum_of(file.calls.begin()->second,
                [](const FileCall& call) { return line_of(call.operation); });
}

std::string traced_step(const OpsRequest& request, std::vector<std::string>& notes) {
  Trace trace = read_trace(request.step.source.trace);
  if (trace.is_step_file) {
    return step_in_file(request, notes);
  }
  std::optional<int> ranks = request.step.ranks;
  if (request.as_json && !ranks) {
    ranks = std::ranges::max(trace.operations, {}, &TracedOperation::ranks).ranks;
    if (ranks == 0) {
      throw InputError("the trace does not say how many ranks it had; give --ranks");
    }
  }
  ranks ? fit_to_ranks(trace, *ranks) : note_group_sizes(trace);
  notes = trace.notes;
  return on_every_rank(trace.operations, std::mem_fn(&TracedOperation::operation),
                       ranks.value_or(kMaxRanks), request);
}

std::string model_step(const OpsRequest& request, std::vector<std::string>& notes) {
  const ShardedModel sharded = request.step.load(notes);
  return on_every_rank(step_of(sharded.model, sharded.sharding).calls(), std::identity(),
                       sharded.sharding.ranks, request);
}

}  // namespace

CommandOutput ops_command(const std::vector<std::string>& command) {
  OpsRequest request;
  const OptionGroup output_options{
      "Output",
      {choice("--format", "json is a step file that bench_step --trace runs (text)",
              request.as_json, {{"text", false}, {"json", true}}),
       count<int>("--rank", "Only this rank's calls (text: the first rank's; json: all)",
                  request.rank, 0, kMaxRanks - 1)}};
  const ParsedCommand parsed =
      parse_options({.name = "collbench ops",
                     .purpose = "Lists the calls of a model's training step, a trace or a step "
                                "file in the order of issue,\nas COLLECTIVE DTYPE SIZE.",
                     .examples = "Examples:\n"
                                 "  collbench ops --trace rank0.pt.trace.json.gz\n"
                                 "  collbench ops --model gpt2 --shard fsdp2 --ranks 8 -d bf16\n"
                                 "  collbench ops --model gpt2 --ranks 4 --format json >step.json",
                     .groups = {{"A trace", trace_options(request.step.source)},
                                request.step.options(),
                                output_options}},
                    command);
  require_model_or_trace(parsed.given, true);
  CommandOutput output;
  output.text = request.step.source.model.empty() ? traced_step(request, output.notes)
                                                  : model_step(request, output.notes);
  return output;
}

}  // namespace collbench
