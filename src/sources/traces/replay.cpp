#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/replay_parts.hpp"

namespace collbench {
namespace {

void drop_what_cannot_run(Trace& trace, int ranks, ReplayLog& log) {
  std::erase_if(trace.calls, [&](const TracedCall& call) {
    std::optional<std::string> obstacle = obstacle_to(call);
    if (!obstacle && call.has_peer() && ranks == 1) {
      obstacle = "sends and receives, which take two ranks";
    } else if (!obstacle && call.has_peer() && trace.rank && trace.peer_of(call) == trace.rank) {
      obstacle = "messages from a rank to itself";
    }
    obstacle ? log.left_out.add(*obstacle, trace.bytes_of(call)) : log.keep(trace, call);
    return obstacle.has_value();
  });
}

// A replay that lacks a rank's file would pass for the job's.
void require_whole_files(const TracedJob& job) {
  if (!job.warnings.empty()) {
    throw InputError(job.warnings.front());
  }
}

void write_notes(const TracedJob& job, ReplayLog& log, std::vector<std::string>& notes) {
  const Trace& first = job.traces.front();
  for (const Trace& trace : job.traces) {
    log.left_out.add(trace.left_out);
  }
  const std::vector<std::string> left_out = log.left_out.notes(log.bytes);
  if (log.calls == 0) {
    throw unreadable_file(
        first.path,
        fmt::format("it is {} with no collective to replay: {:.500}; trace a distributed training "
                    "step",
                    text_of(first.format), joined(left_out, "; ")));
  }
  notes.push_back(job.traces.size() == 1
                      ? fmt::format("{} is {} with {}", quote(first.path), text_of(first.format),
                                    count_of(log.calls, "collective"))
                      : fmt::format("each of {} has {}, and {} calls of theirs are replayed",
                                    count_of(job.ranks, "rank"), text_of(first.format), log.calls));
  append(notes, job.notes);
  if (first.steps.size() > 1) {
    notes.push_back(
        fmt::format("it covers {} profiler steps, and all count; --step picks one from {} to {}",
                    first.steps.size(), first.steps.begin()->first, first.steps.rbegin()->first));
  }
  append(notes, log.assumptions);
  append(notes, left_out);
}

}  // namespace

void ReplayLog::keep(const Trace& trace, const TracedCall& call) {
  ++calls;
  bytes += trace.bytes_of(call).value_or(0);
  if (call.collective == CollectiveId::alltoallv && call.parts == 0) {
    add_once(
        assumptions,
        "an uneven all-to-all whose split sizes are not recorded sends each rank an equal part");
  }
  if (trace.group_of(call).is_assumed) {
    add_once(assumptions,
             "the trace does not name each call's group, so the groups are inferred; a call that "
             "gives no clue is taken to be on all ranks, or on consecutive ones");
  }
}

std::optional<std::string> obstacle_to(const TracedCall& call) {
  if (call.is_barrier) {
    return "barriers, which move no tensor";
  }
  if (!call.has_count) {
    return "calls whose sizes are missing or not whole numbers; profile with record_shapes=True";
  }
  if (!call.dtype) {
    return "calls whose data type is not recorded, or is not known";
  }
  return std::nullopt;
}

TensorSize parts_of(const Trace& trace, const TracedCall& call, int ranks, int shift) {
  const std::vector<std::uint64_t>& known = trace.parts[call.parts];
  const int size = trace.group_of(call).size;
  const auto traced_ranks = static_cast<std::uint64_t>(size > 0 ? size : ranks);
  return TensorSize::uneven(mapped(numbers_below(ranks), [&](int peer) -> std::uint64_t {
    const auto place = static_cast<std::uint64_t>((peer + ranks - shift) % ranks) % traced_ranks;
    if (call.collective != CollectiveId::alltoallv) {
      return call.count;
    }
    return known.empty() ? (call.count + place) / traced_ranks : known[place % known.size()];
  }));
}

void require_room_for_replay(double calls, double counts) {
  constexpr double kMostCalls = 5e6;
  constexpr double kMostCounts = 5e7;
  if (calls > kMostCalls || counts > kMostCounts) {
    throw InputError(
        "the replay is past the limit of {:.0f} calls of all ranks, or {:.0f} counts of uneven "
        "all-to-alls; pick one step with --step, or use fewer ranks",
        kMostCalls, kMostCounts);
  }
}

StepFile replay_of(TracedJob job, int ranks, std::vector<std::string>& notes) {
  require_whole_files(job);
  ReplayLog log;
  if (job.traces.size() > 1) {
    const std::vector<int> missing = job.missing_ranks();
    if (missing.empty() && ranks == job.ranks) {
      StepFile file = exact_replay(job, log);
      write_notes(job, log, notes);
      return file;
    }
    job.notes.push_back(fmt::format("{}, so only the trace of rank {} is used",
                                    missing.empty()
                                        ? fmt::format("an exact replay takes {} ranks", job.ranks)
                                        : "there is no trace of " + list_ranks(missing),
                                    job.traces.front().rank.value_or(0)));
    job.traces.resize(1);
  }
  drop_what_cannot_run(job.traces.front(), ranks, log);
  StepFile file = mirrored_replay(job.traces.front(), job.ranks, ranks, log);
  write_notes(job, log, notes);
  return file;
}

void list_calls(TracedJob job, std::vector<std::string>& notes,
                const std::function<void(const Operation& call)>& take) {
  require_whole_files(job);
  ReplayLog log;
  Trace& trace = job.traces.front();
  drop_what_cannot_run(trace, 0, log);
  write_notes(job, log, notes);
  for (const TracedCall& call : trace.calls) {
    take({call.collective, call.dtype.value(), call.reduction,
          call.has_peer() ? trace.peer_of(call).value_or(kUnknownPeer) : call.root,
          call.collective == CollectiveId::alltoallv
              ? parts_of(trace, call, std::max(trace.group_of(call).size, 1))
              : call.count});
  }
}

}  // namespace collbench
