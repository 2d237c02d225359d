// Finds the calls of different ranks that are one collective, or a send and its receive.
#pragma once

#include "collbench/sources/traces/job.hpp"

namespace collbench {

// The calls of one group, or the messages from one rank to another. A turn is one of them.
struct Channel {
  struct Side {
    std::size_t trace = 0;             // In TracedJob::traces.
    std::vector<std::uint32_t> calls;  // In that trace, for each turn.
  };

  std::vector<int> ranks;   // Of the group, or the sender and the receiver.
  std::vector<Side> sides;  // For those of the ranks that have a trace.
  bool has_peers = false;
  bool is_assumed = false;  // As in TracedGroup.

  std::size_t turns() const { return sides.front().calls.size(); }
  bool is_complete() const { return sides.size() == ranks.size(); }
};

inline const TracedCall& call_at(const TracedJob& job, const Channel::Side& side,
                                 std::size_t turn) {
  return job.traces[side.trace].calls[side.calls[turn]];
}

// Matches by the calls' order within a profiler step, or else by their sequence numbers or their
// order in the trace. A call that has no partner is in no channel, and is added to `left_out`.
// Throws InputError, naming two files, if their calls are so unlike that they are of different
// jobs.
std::vector<Channel> match_ranks(const TracedJob& job, LeftOut& left_out);

}  // namespace collbench
