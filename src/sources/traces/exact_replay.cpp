// A step from the traces of all ranks.
#include <set>

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/channels.hpp"
#include "collbench/sources/traces/replay_parts.hpp"

namespace collbench {
namespace {

// One turn of a channel.
struct Meeting {
  const Channel* channel;
  std::size_t turn = 0;
  std::shared_ptr<const std::vector<int>> group;  // As in an Operation.
  std::size_t arrivals = 0;
  bool is_done = false;
};

// A job runs the calls of different groups side by side, so its ranks may issue them in different
// orders. A replay runs a rank's launches one after another, and that could deadlock. So the step
// is run on paper, and where it sticks, a call is moved forward on the ranks that have not reached
// it.
class ExactReplay {
 public:
  ExactReplay(const TracedJob& job, const std::vector<Channel>& channels, ReplayLog& log)
      : job_(&job), log_(&log), file_{job.ranks}, ranks_(job.traces.size()) {
    for (const Channel& channel : channels) {
      add_meetings(channel);
    }
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      std::ranges::sort(ranks_[rank].calls);
      file_.calls[static_cast<int>(rank)] = {};
    }
  }

  StepFile run() {
    std::uint64_t moved = 0;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      start_next_launch(rank);
    }
    for (std::size_t rank = 0; rank < ranks_.size();) {
      if (!ready_.empty()) {
        issue(meetings_[ready_.front()]);
        ready_.pop_front();
      } else if (ranks_[rank].launch.empty()) {
        ++rank;
      } else {
        ready_.push_back(meeting_in_cycle_from(rank));
        ++moved;
      }
    }
    if (moved > 0) {
      log_->assumptions.push_back(fmt::format(
          "the ranks issued {} in different orders, and make them in one order here, since a "
          "replay finishes each launch before the next",
          count_of(moved, "call")));
    }
    return std::move(file_);
  }

 private:
  struct RankState {
    std::vector<std::pair<std::uint32_t, std::size_t>> calls;  // In the trace, and its meeting.
    std::size_t next = 0;
    std::deque<std::size_t> launch;  // The meetings that it waits for.
    bool has_issued = false;         // Some of that launch.
  };

  // In a scatter on gloo, only the root's trace has the type.
  const TracedCall& best_known(const Channel& channel, std::size_t turn) const {
    const auto is_runnable = [&](const Channel::Side& side) {
      return !obstacle_to(call_at(*job_, side, turn));
    };
    return call_at(*job_, *std::ranges::max_element(channel.sides, {}, is_runnable), turn);
  }

  void add_meetings(const Channel& channel) {
    const bool is_all = channel.has_peers || channel.ranks == numbers_below(job_->ranks);
    const auto group = is_all ? nullptr : std::make_shared<const std::vector<int>>(channel.ranks);
    for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
      const std::optional<std::string> obstacle =
          channel.is_complete() ? obstacle_to(best_known(channel, turn))
                                : "calls with a rank that the job does not have";
      for (const Channel::Side& side : channel.sides) {
        const Trace& trace = job_->traces[side.trace];
        const TracedCall& call = call_at(*job_, side, turn);
        if (obstacle) {
          log_->left_out.add(*obstacle, trace.bytes_of(call));
          continue;
        }
        log_->keep(trace, call);
        ranks_[side.trace].calls.emplace_back(side.calls[turn], meetings_.size());
        counts_ += call.collective == CollectiveId::alltoallv ? channel.ranks.size() : 0;
      }
      require_room_for_replay(static_cast<double>(log_->calls), static_cast<double>(counts_));
      meetings_.push_back({&channel, turn, group});
    }
  }

  void start_next_launch(std::size_t rank) {
    RankState& state = ranks_[rank];
    const std::deque<TracedCall>& calls = job_->traces[rank].calls;
    state.has_issued = false;
    for (; state.next < state.calls.size(); ++state.next) {
      const auto [call, number] = state.calls[state.next];
      if (!state.launch.empty() && !(calls[call].with_previous && calls[call].has_peer() &&
                                     meetings_[state.launch.back()].channel->has_peers)) {
        return;
      }
      if (Meeting& meeting = meetings_[number]; !meeting.is_done) {
        state.launch.push_back(number);
        if (++meeting.arrivals == meeting.channel->sides.size()) {
          ready_.push_back(number);
        }
      }
    }
  }

  // Every stuck rank waits for one that has not arrived, so following the waits leads into a cycle.
  std::size_t meeting_in_cycle_from(std::size_t rank) const {
    for (std::set<std::size_t> seen; seen.insert(rank).second;) {
      const std::size_t awaited = ranks_[rank].launch.front();
      rank = std::ranges::find_if(meetings_[awaited].channel->sides, [&](const auto& side) {
               return std::ranges::count(ranks_[side.trace].launch, awaited) == 0;
             })->trace;
    }
    return ranks_[rank].launch.front();
  }

  // An all-to-all is even only if it looks so, with one size, on every rank.
  Operation operation_of(const Meeting& meeting) const {
    const TracedCall& first = best_known(*meeting.channel, meeting.turn);
    const auto is_unlike = [&](const Channel::Side& side) {
      const TracedCall& call = call_at(*job_, side, meeting.turn);
      return call.collective != first.collective || call.count != first.count;
    };
    const bool is_uneven = describe(first.collective).exchanges && !first.has_peer() &&
                           std::ranges::any_of(meeting.channel->sides, is_unlike);
    return {is_uneven ? CollectiveId::alltoallv : first.collective,
            first.dtype.value(),
            first.reduction,
            first.root % static_cast<int>(meeting.channel->ranks.size()),
            first.count,
            meeting.group};
  }

  void issue(Meeting& meeting) {
    const Channel& channel = *meeting.channel;
    const Operation operation = operation_of(meeting);
    meeting.is_done = true;
    for (const Channel::Side& side : channel.sides) {
      RankState& state = ranks_[side.trace];
      const TracedCall& call = call_at(*job_, side, meeting.turn);
      const bool was_awaited =
          std::erase(state.launch, static_cast<std::size_t>(&meeting - meetings_.data())) > 0;
      FileCall& own = file_.calls[static_cast<int>(side.trace)].emplace_back(FileCall{operation});
      if (channel.has_peers) {
        own.operation.collective = call.collective;
        own.operation.root = channel.ranks[call.collective == CollectiveId::send ? 1 : 0];
        own.with_previous = was_awaited && state.has_issued;
      } else if (operation.collective == CollectiveId::alltoallv) {
        own.operation.size =
            parts_of(job_->traces[side.trace], call, static_cast<int>(channel.ranks.size()));
      }
      state.has_issued = was_awaited;
      if (state.launch.empty()) {
        start_next_launch(side.trace);
      }
    }
  }

  const TracedJob* job_;
  ReplayLog* log_;
  StepFile file_;
  std::vector<RankState> ranks_;
  std::vector<Meeting> meetings_;
  std::deque<std::size_t> ready_;  // Meetings that all their ranks have reached.
  std::uint64_t counts_ = 0;
};

}  // namespace

StepFile exact_replay(const TracedJob& job, ReplayLog& log) {
  const std::vector<Channel> channels = match_ranks(job, log.left_out);
  return ExactReplay(job, channels, log).run();
}

}  // namespace collbench
