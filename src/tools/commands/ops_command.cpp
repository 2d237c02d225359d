
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/sources/parallel/parallel_step.hpp"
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
  return fmt::format(
      "{} {} {}{}{}\n", collective.name, info(call.dtype).name, format_sizes({call.size}),
      collective.has_peer && call.root >= 0 ? fmt::format(" peer {}", call.root) : "",
      call.group ? " group " + joined(*call.group, ",") : "");
}

std::string lines_of(const std::vector<FileCall>& calls) {
  return sum_of(calls, [](const FileCall& call) { return line_of(call.operation); });
}

void note_listed_rank(int rank, std::vector<std::string>& notes) {
  notes.push_back(fmt::format("these are the calls of rank {}; --rank lists another's", rank));
}

void require_rank(const OpsRequest& request, int ranks) {
  if (request.rank >= ranks) {
    throw InputError("--rank: there is no rank {} among {}; use 0 to {}", *request.rank, ranks,
                     ranks - 1);
  }
}

// `calls_of` gives a rank's calls.
template <typename CallsOf>
std::string as_step_file(CallsOf calls_of, int ranks, const OpsRequest& request) {
  const std::vector<int> listed = request.rank ? std::vector{*request.rank} : numbers_below(ranks);
  // Each call lists its group, at a few bytes for a member.
  const auto bytes_of = [&](const FileCall& call) {
    const Operation& each = call.operation;
    return 4.0 * (describe(each.collective).has_peer ? 1 : each.group_size(ranks));
  };
  StepFile file{ranks};
  for (const int rank : listed) {
    file.calls[rank] = calls_of(rank);
    if (sum_of(file.calls[rank], bytes_of) * static_cast<double>(listed.size()) >
        kMaxLayoutFileBytes) {
      throw InputError(
          "the step file would be past the limit of {} MiB; use fewer ranks, --rank R for one of "
          "them, or --format text",
          kMaxLayoutFileBytes >> 20U);
    }
  }
  return step_file_text(file);
}

std::string calls_text(const StepFile& file, const OpsRequest& request,
                       std::vector<std::string>& notes) {
  require_rank(request, file.ranks);
  const bool are_alike = file.calls.contains(kEveryRank);
  const auto calls_of = [&](int rank) { return file.calls.at(are_alike ? kEveryRank : rank); };
  if (!are_alike && !request.as_json && !request.rank) {
    note_listed_rank(0, notes);
  }
  return request.as_json ? as_step_file(calls_of, file.ranks, request)
                         : lines_of(calls_of(request.rank.value_or(0)));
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
    note_listed_rank(file.calls.begin()->first, notes);
  }
  return lines_of(file.calls.begin()->second);
}

std::string traced_step(const OpsRequest& request, std::vector<std::string>& notes) {
  const TraceSource& source = request.step.source.trace;
  TracedJob job = read_job({source.path}, source);
  if (job.is_step_file()) {
    return step_in_file(request, notes);
  }
  if (job.traces.size() == 1 && !request.step.ranks && !request.as_json) {
    std::string text;
    list_calls(std::move(job), notes, [&](const Operation& call) { text += line_of(call); });
    return text;
  }
  const int ranks = request.step.ranks.value_or(job.ranks);
  if (ranks == 0) {
    throw InputError("the trace does not say how many ranks it had; give --ranks");
  }
  return calls_text(replay_of(std::move(job), ranks, notes), request, notes);
}

std::string model_step(const OpsRequest& request, std::vector<std::string>& notes) {
  const ShardedModel sharded = request.step.load(notes);
  StepFile file{sharded.sharding.ranks};
  file.calls[kEveryRank] = mapped(step_of(sharded.model, sharded.sharding).calls(),
                                  [](const Operation& call) { return FileCall{call}; });
  return calls_text(file, request, notes);
}

std::string framework_step(const OpsRequest& request, std::vector<std::string>& notes) {
  const ParallelModel model = request.step.load_parallel(notes);
  if (model.jobs.size() > 1) {
    throw InputError("ops lists one step; give --batch one number");
  }
  const ParallelJob& job = model.jobs.front();
  require_rank(request, job.ranks());
  const auto calls_of = [&](int rank) { return calls_of_rank(model.transformer, job, rank); };
  if (job.ranks() == 1) {
    notes.emplace_back("a job of one rank makes no calls; give a degree such as --tp 2");
  } else if (!request.as_json && !request.rank) {
    note_listed_rank(0, notes);
  }
  return request.as_json ? as_step_file(calls_of, job.ranks(), request)
                         : lines_of(calls_of(request.rank.value_or(0)));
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
                                 "  collbench ops --model gpt2 --ranks 4 --format json >step.json\n"
                                 "  collbench ops --model llama3-70b --framework megatron --tp 8 "
                                 "--pp 4 --rank 8",
                     .groups = {{"A trace", trace_options(request.step.source)},
                                request.step.options(),
                                parallel_options(request.step.source.parallel),
                                output_options}},
                    command);
  require_model_or_trace(parsed.given, true);
  CommandOutput output;
  const ModelOptions& source = request.step.source;
  settle_parallel(request.step.source.parallel, parsed.given, output.notes);
  output.text = source.parallel.framework ? framework_step(request, output.notes)
                : source.model.empty()    ? traced_step(request, output.notes)
                                          : model_step(request, output.notes);
  return output;
}

}  // namespace collbench
