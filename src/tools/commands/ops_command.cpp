#include <fmt/ranges.h>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/file_text.hpp"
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

void require_rank_within(std::optional<int> rank, int ranks) {
  if (rank && *rank >= ranks) {
    throw InputError(
        fmt::format("--rank: there is no rank {} among {}; use 0 to {}", *rank, ranks, ranks - 1));
  }
}

// The step of ranks that all make these calls together.
StepFile on_every_rank(const std::vector<Operation>& operations, int ranks,
                       const OpsRequest& request) {
  require_rank_within(request.rank, ranks);
  const int listed = request.as_json && !request.rank ? ranks : 1;
  // Each call of each rank lists its group, at a few bytes for a member.
  if (request.as_json &&
      4.0 * listed * ranks * static_cast<double>(operations.size()) > kMaxLayoutFileBytes) {
    throw InputError(
        fmt::format("the step file would be past the limit of {} MiB; use fewer --ranks, or --rank "
                    "R for one of them",
                    kMaxLayoutFileBytes >> 20U));
  }
  StepFile file{ranks};
  for (int number = 0; number < listed; ++number) {
    std::vector<FileCall>& calls = file.calls[request.rank.value_or(number)];
    std::ranges::transform(operations, std::back_inserter(calls),
                           [](const Operation& each) { return FileCall{each}; });
  }
  return file;
}

// A file with every rank is checked as bench_step would check it.
StepFile step_in_file(const OpsRequest& request, std::vector<std::string>& notes) {
  const std::string& path = request.step.source.trace.path;
  StepFile file = naming_file(path, [&] {
    StepFile read = parse_step_file(read_text(path), notes);
    if (read.calls.empty() || std::ssize(read.calls) == read.ranks) {
      match_calls(read);
    }
    return read;
  });
  if (request.step.ranks.value_or(file.ranks) != file.ranks) {
    throw InputError(
        fmt::format("a step file has its own ranks, here {}; drop --ranks", file.ranks));
  }
  if (request.rank) {
    std::erase_if(file.calls, [&](const auto& each) { return each.first != request.rank; });
  }
  if (file.calls.empty()) {
    throw InputError(fmt::format("--rank: {} has no calls for rank {}; name a rank that it has",
                                 quote(path), request.rank.value_or(0)));
  }
  if (!request.as_json && file.calls.size() > 1) {
    notes.push_back(fmt::format("these are the calls of rank {}; --rank lists another's",
                                file.calls.begin()->first));
  }
  return file;
}

StepFile traced_step(const OpsRequest& request, std::vector<std::string>& notes) {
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
  std::vector<Operation> operations;
  std::ranges::transform(trace.operations, std::back_inserter(operations),
                         &TracedOperation::operation);
  return on_every_rank(operations, ranks.value_or(kMaxRanks), request);
}

StepFile model_step(const OpsRequest& request, std::vector<std::string>& notes) {
  const ShardedModel sharded = request.step.load(notes);
  return on_every_rank(step_of(sharded.model, sharded.sharding).calls(), sharded.sharding.ranks,
                       request);
}

std::string as_lines(const std::vector<FileCall>& calls) {
  std::string text;
  for (const FileCall& call : calls) {
    const Operation& operation = call.operation;
    text += fmt::format("{} {} {}", describe(operation.collective).name, info(operation.dtype).name,
                        format_sizes({operation.size}));
    text += describe(operation.collective).has_peer ? fmt::format(" peer {}", operation.root) : "";
    text += operation.group ? fmt::format(" group {}\n", fmt::join(*operation.group, ",")) : "\n";
  }
  return text;
}

}  // namespace

CommandOutput ops_command(const std::vector<std::string>& command) {
  using Text = const std::string&;
  OpsRequest request;
  const OptionGroup output_options{
      "Output",
      {{"--format", "FORMAT",
        "text (default), or json for a step file that bench_step --trace runs",
        [&](Text text) {
          request.as_json = choose<bool>(text, {{"text", false}, {"json", true}});
        }},
       {"--rank", "R", "Only this rank's calls (text: the first rank's; json: all)",
        [&](Text text) { request.rank = static_cast<int>(read_count(text, 0, kMaxRanks - 1)); }}}};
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
  if (!parsed.reply.empty()) {
    return {parsed.reply};
  }
  require_model_or_trace(parsed.given, true);
  CommandOutput output;
  const StepFile file = request.step.source.model.empty() ? traced_step(request, output.notes)
                                                          : model_step(request, output.notes);
  output.text = request.as_json ? step_file_text(file) : as_lines(file.calls.begin()->second);
  return output;
}

}  // namespace collbench
