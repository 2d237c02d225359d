// The two kinds of replay, and what they share.
#pragma once

#include "collbench/sources/traces/replay.hpp"

namespace collbench {

// Accounts for every call of the traces.
struct ReplayLog {
  LeftOut left_out;
  std::uint64_t calls = 0;
  double bytes = 0;
  std::vector<std::string> assumptions;

  void keep(const Trace& trace, const TracedCall& call);
};

// Why a call cannot be run, if it cannot.
std::optional<std::string> obstacle_to(const TracedCall& call);

// What an all-to-all sends to each member of a group of that size, for the member that is `shift`
// places after the traced one. Parts that the trace does not give are equal.
TensorSize parts_of(const Trace& trace, const TracedCall& call, int ranks, int shift = 0);

// Every rank holds all ranks' calls, and for an alltoallv a count for each pair. Throws InputError
// if that is too much.
void require_room_for_replay(double calls, double counts);

// The trace has only calls that can be run.
StepFile mirrored_replay(const Trace& trace, int job_ranks, int ranks, ReplayLog& log);
StepFile exact_replay(const TracedJob& job, ReplayLog& log);

}  // namespace collbench
