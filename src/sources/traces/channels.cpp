#include "collbench/sources/traces/channels.hpp"

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Two groups can have the same ranks, and their calls need not interleave alike on each of them.
struct ChannelKey {
  std::vector<int> ranks;
  std::string name;
  bool has_peers = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the generated `< 0` for a pointer.
  auto operator<=>(const ChannelKey&) const = default;
};

struct ChannelCalls {
  std::map<int, std::vector<std::uint32_t>> by_rank;
  bool is_assumed = false;
};

// Only an all-to-all's sizes may differ between ranks. What a trace does not give cannot disagree.
bool agree(const TracedCall& one, const TracedCall& other) {
  if (one.dtype && other.dtype && one.dtype != other.dtype && !one.is_barrier) {
    return false;
  }
  if (!one.has_peer() && describe(one.collective).exchanges) {
    return describe(other.collective).exchanges;
  }
  return one.is_barrier == other.is_barrier &&
         (one.has_peer() || one.collective == other.collective) &&
         (one.is_barrier || !one.has_count || !other.has_count || one.count == other.count);
}

std::string call_text(const TracedCall& call) {
  return call.has_count && !call.is_barrier ? fmt::format("{} {}", call.name(), call.count)
                                            : std::string(call.name());
}

// Some versions of PyTorch count a rank's messages into a group's sequence numbers, so those are
// used only where the ranks' traces may start at different calls.
bool needs_sequence_numbers(const TracedJob& job) {
  return job.traces.front().format != TraceFormat::flight_recorder ||
         std::ranges::any_of(job.traces, &Trace::lacks_its_start);
}

class RankMatcher {
 public:
  RankMatcher(const TracedJob& job, LeftOut& left_out) : job_(&job), left_out_(&left_out) {
    for (std::size_t trace = 0; trace < job.traces.size(); ++trace) {
      trace_of_rank_[job.traces[trace].rank.value_or(0)] = trace;
    }
  }

  std::vector<Channel> channels() {
    for (const Trace& trace : job_->traces) {
      sort_into_channels(trace);
    }
    std::vector<Channel> channels;
    for (auto& [key, calls] : calls_) {
      Channel channel{key.ranks, {}, key.has_peers, calls.is_assumed};
      for (const int rank : key.ranks) {
        if (const auto found = trace_of_rank_.find(rank); found != trace_of_rank_.end()) {
          channel.sides.push_back({found->second, std::move(calls.by_rank[rank])});
        }
      }
      keep_matched(channel);
      if (channel.turns() > 0) {
        channels.push_back(std::move(channel));
      }
    }
    if (disagreements_ > agreements_) {
      throw InputError("{}, so they are not of one job; give the traces of one run", disagreement_);
    }
    return channels;
  }

 private:
  // Matching starts afresh whenever this changes, so one missing call spoils no more than a step.
  std::int64_t stretch_of(const TracedCall& call) const {
    if (call.step != kNoStep) {
      return call.step;
    }
    return call.has_peer() || !uses_sequence_ ? -1 : std::int64_t{call.sequence} - 1;
  }

  void leave_out(const Trace& trace, std::uint32_t call, const std::string& reason) {
    left_out_->add(reason, trace.bytes_of(trace.calls[call]));
  }

  void sort_into_channels(const Trace& trace) {
    const int rank = trace.rank.value_or(0);
    std::vector<ChannelCalls*> of_group(trace.groups.size());
    for (std::uint32_t number = 0; number < trace.calls.size(); ++number) {
      const TracedCall& call = trace.calls[number];
      const TracedGroup& group = trace.group_of(call);
      ChannelCalls* channel = nullptr;
      if (const auto peer = trace.peer_of(call); call.has_peer() && peer && peer != rank) {
        const bool sends = call.collective == CollectiveId::send;
        channel = &calls_[{{sends ? rank : *peer, sends ? *peer : rank}, "", true}];
      } else if (!call.has_peer() && of_group[call.group] != nullptr) {
        channel = of_group[call.group];
      } else if (!call.has_peer() && std::ranges::count(group.ranks, rank) == 1) {
        // gloo's groups are inferred, and a rank may have inferred the ranks without the name.
        const bool is_named = !trace.uses_gloo || trace.format == TraceFormat::flight_recorder;
        channel = of_group[call.group] = &calls_[{group.ranks, is_named ? group.name : ""}];
      }
      if (channel == nullptr) {
        leave_out(trace, number,
                  call.has_peer() && trace.peer_of(call) == rank
                      ? "messages from a rank to itself"
                      : "calls whose peer or group is not recorded");
      } else {
        channel->by_rank[rank].push_back(number);
        channel->is_assumed = channel->is_assumed || group.is_assumed;
      }
    }
  }

  // Whether the calls that the sides have next are one call.
  bool meet(const Channel& channel, const std::vector<std::size_t>& next) {
    const TracedCall& first = call_at(*job_, channel.sides.front(), next.front());
    for (std::size_t side = 1; side < next.size(); ++side) {
      const TracedCall& other = call_at(*job_, channel.sides[side], next[side]);
      if (!agree(first, other)) {
        if (!channel.is_assumed && disagreements_++ == 0) {
          disagreement_ =
              fmt::format("{} has {} where {} has {}",
                          quote(job_->traces[channel.sides.front().trace].path), call_text(first),
                          quote(job_->traces[channel.sides[side].trace].path), call_text(other));
        }
        return false;
      }
    }
    agreements_ += next.size() > 1 ? 1 : 0;
    return true;
  }

  // Walks all sides' calls together. Where they differ, those of the earliest stretch are dropped.
  void keep_matched(Channel& channel) {
    std::vector<Channel::Side>& sides = channel.sides;
    std::vector<std::size_t> next(sides.size());
    const auto stretch_at = [&](std::size_t side) {
      return next[side] < sides[side].calls.size()
                 ? stretch_of(call_at(*job_, sides[side], next[side]))
                 : INT64_MAX;
    };
    const std::vector<std::size_t> all = numbers_below(sides.size());
    for (std::size_t kept = 0;;) {
      const std::vector<std::int64_t> stretches = mapped(all, stretch_at);
      const auto [earliest, latest] = std::ranges::minmax(stretches);
      if (earliest == INT64_MAX) {
        std::ranges::for_each(sides, [&](auto& side) { side.calls.resize(kept); });
        return;
      }
      const bool is_match = earliest == latest && meet(channel, next);
      const auto lacking =
          static_cast<std::size_t>(std::ranges::find(stretches, latest) - stretches.begin());
      for (const std::size_t side : all) {
        if (is_match) {
          sides[side].calls[kept] = sides[side].calls[next[side]++];
        } else if (stretches[side] == earliest) {
          leave_out(job_->traces[sides[side].trace], sides[side].calls[next[side]++],
                    earliest == latest
                        ? "calls on which the ranks disagree, since their groups are not recorded "
                          "or their jobs differ"
                        : fmt::format("calls that the trace of rank {} does not have",
                                      job_->traces[sides[lacking].trace].rank.value_or(0)));
        }
      }
      kept += is_match ? 1 : 0;
    }
  }

  const TracedJob* job_;
  LeftOut* left_out_;
  bool uses_sequence_ = needs_sequence_numbers(*job_);
  std::map<int, std::size_t> trace_of_rank_;
  std::map<ChannelKey, ChannelCalls> calls_;
  std::uint64_t agreements_ = 0;
  std::uint64_t disagreements_ = 0;
  std::string disagreement_;  // The first.
};

}  // namespace

std::vector<Channel> match_ranks(const TracedJob& job, LeftOut& left_out) {
  return RankMatcher(job, left_out).channels();
}

}  // namespace collbench
