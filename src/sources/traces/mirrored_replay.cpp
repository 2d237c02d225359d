// A step for all ranks from the trace of one. Every rank takes part in every call at the same place
// in its order, so the step cannot deadlock.
#include "collbench/base/text.hpp"
#include "collbench/sources/traces/groups.hpp"
#include "collbench/sources/traces/replay_parts.hpp"

namespace collbench {
namespace {

// Groups of one size and stride that cover all the ranks.
struct Tiling {
  int size = 1;
  int stride = 1;

  int place_of(int rank) const { return rank / stride % size; }
  int first_of(int rank) const { return rank - place_of(rank) * stride; }
};

// Keeps as much of the traced shape as the run's ranks allow.
Tiling tiling_for(int size, int stride, int ranks) {
  if (size == 0 || ranks % size != 0) {
    return {ranks};
  }
  return {size, ranks / size % stride == 0 ? stride : ranks / size};
}

class Mirror {
 public:
  Mirror(const Trace& trace, int job_ranks, int ranks)
      : trace_(&trace), ranks_(ranks), tilings_(mapped(trace.groups, [&](const TracedGroup& group) {
          const int stride = group.ranks.size() > 1 ? std::abs(group.ranks[1] - group.ranks[0]) : 1;
          return tiling_for(group.size == job_ranks ? 0 : group.size, stride, ranks);
        })) {}

  bool is_alike_on_all_ranks(const TracedCall& call) const {
    return !call.has_peer() && call.collective != CollectiveId::alltoallv &&
           size_of(call) == ranks_;
  }
  int size_of(const TracedCall& call) const { return tilings_[call.group].size; }

  std::vector<FileCall> calls_of(int rank) {
    std::vector<FileCall> calls;
    calls.reserve(trace_->calls.size());
    for (const TracedCall& call : trace_->calls) {
      Operation operation{call.collective, call.dtype.value(), call.reduction, 0, call.count};
      if (!call.has_peer()) {
        set_group(operation, call, rank);
        calls.push_back({operation});
      } else if (set_peer(operation, call, rank)) {
        calls.push_back({operation, "", call.with_previous});
      }
    }
    return calls;
  }

 private:
  void set_group(Operation& operation, const TracedCall& call, int rank) {
    const Tiling tiling = tilings_[call.group];
    operation.root = call.root % tiling.size;
    if (tiling.size < ranks_) {
      auto& group = groups_[{tiling.size, tiling.stride, tiling.first_of(rank)}];
      if (!group) {
        group = std::make_shared<const std::vector<int>>(
            strided_ranks(tiling.first_of(rank), tiling.stride, tiling.size));
      }
      operation.group = group;
    }
    if (call.collective == CollectiveId::alltoallv) {
      const std::vector<int>& members = trace_->group_of(call).ranks;
      const auto own = std::ranges::find(members, trace_->rank.value_or(0)) - members.begin();
      const int shift = tiling.place_of(rank) + tiling.size - static_cast<int>(own) % tiling.size;
      operation.size = parts_of(*trace_, call, tiling.size, shift % tiling.size);
    }
  }

  // The ranks form pairs. One makes the traced call, and the other its opposite. Returns false for
  // the last of an odd number of ranks, which has no partner.
  bool set_peer(Operation& operation, const TracedCall& call, int rank) const {
    const int paired = ranks_ - ranks_ % 2;
    const int own = trace_->rank.value_or(0);
    const int distance = std::abs(trace_->peer_of(call).value_or(own) - own);
    const Tiling pairs = tiling_for(2, std::max(distance, 1), paired);
    const int place = pairs.place_of(rank);
    operation.root = pairs.first_of(rank) + (1 - place) * pairs.stride;
    if (place != pairs.place_of(own % paired)) {
      operation.collective =
          call.collective == CollectiveId::send ? CollectiveId::recv : CollectiveId::send;
    }
    return rank < paired;
  }

  const Trace* trace_;
  int ranks_;
  std::vector<Tiling> tilings_;  // For each of the trace's groups.
  std::map<std::tuple<int, int, int>, std::shared_ptr<const std::vector<int>>> groups_;
};

void note_assumptions(const Trace& trace, const Mirror& mirror, int job_ranks, int ranks,
                      ReplayLog& log) {
  const auto note_if = [&](auto applies, const std::string& note) {
    if (std::ranges::any_of(trace.calls, applies)) {
      log.assumptions.push_back(note);
    }
  };
  const auto always = [](const TracedCall& /*call*/) { return true; };
  if (job_ranks == 0) {
    note_if(always, "the trace does not say how many ranks it had; its counts are kept");
  } else if (job_ranks != ranks) {
    note_if(
        always,
        fmt::format(
            "the trace is from {} ranks and this run has {}; each call keeps "
            "its count, so the whole tensors of gathers, scatters and all-to-alls differ in size",
            job_ranks, ranks));
  }
  std::map<int, int> sizes;
  for (const TracedCall& call : trace.calls) {
    if (const int size = trace.group_of(call).size; !call.has_peer() && size != job_ranks) {
      sizes[size] = mirror.size_of(call);
    }
  }
  constexpr std::size_t kMostShown = 8;
  const auto size_text = [](const auto& each) {
    return fmt::format("groups of {} run as groups of {}", each.first, each.second);
  };
  if (!sizes.empty()) {
    log.assumptions.push_back(
        "one rank's trace is mirrored, so every rank makes its calls in a group of its own: " +
        first_few(mapped(sizes, size_text), kMostShown));
  }
  note_if(
      std::mem_fn(&TracedCall::has_peer),
      "one rank's sends and receives are mirrored: the ranks form pairs, in which one makes "
      "the traced call and the other its opposite; a folder of all ranks' traces replays exactly");
  note_if(
      [](const TracedCall& call) { return call.parts != 0; },
      "in an uneven all-to-all every rank sends the traced rank's parts, turned so that each keeps "
      "as much for itself as that rank did");
  note_if(
      [&](const TracedCall& call) { return !call.has_peer() && call.root >= mirror.size_of(call); },
      fmt::format("roots above {} are taken modulo {}", ranks - 1, ranks));
}

}  // namespace

StepFile mirrored_replay(const Trace& trace, int job_ranks, int ranks, ReplayLog& log) {
  Mirror mirror(trace, job_ranks, ranks);
  note_assumptions(trace, mirror, job_ranks, ranks, log);
  StepFile file{ranks};
  if (std::ranges::all_of(trace.calls, [&](const TracedCall& call) {
        return mirror.is_alike_on_all_ranks(call);
      })) {
    file.calls[kEveryRank] = mirror.calls_of(0);
    return file;
  }
  const double counts = sum_of(trace.calls, [&](const TracedCall& call) {
    return call.collective == CollectiveId::alltoallv ? 1.0 * mirror.size_of(call) : 0;
  });
  require_room_for_replay(ranks * static_cast<double>(trace.calls.size()), ranks * counts);
  for (const int rank : numbers_below(ranks)) {
    file.calls[rank] = mirror.calls_of(rank);
  }
  return file;
}

}  // namespace collbench
