// The stages of a diagnosis, in their order.
#pragma once

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/channels.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"

namespace collbench {

// How long a rank is known to have waited in a call. The rest of the call is its transfer.
struct CallWait {
  float wait_us = 0;
  bool is_split = false;  // As in CallKind.
};

struct MatchedJob {
  TracedJob job;
  std::vector<Channel> channels;
  std::vector<std::vector<CallWait>> waits;  // For each call of each trace.

  // The parts of a call.
  Span wait_of(std::size_t trace, std::size_t call) const;
  Span transfer_of(std::size_t trace, std::size_t call) const;
  // The duration on each side, or none unless all are timed.
  std::vector<double> durations_of(const Channel& channel, std::size_t turn) const;
};

// Empty if the trace does not have it.
const Spans& compute_of(const Trace& trace);

// Whether no rank can finish the call before all have started it, so that all end at about once.
bool holds_all_ranks(const TracedCall& call);

// Throws InputError if two traces' calls cannot have run together, whatever their clocks' offset.
void require_one_run(const MatchedJob& matched);
// What to add to each trace's times, for them to be on the first one's clock.
std::vector<double> clock_offsets(const MatchedJob& matched);

// How much less time a rank spent in calls than the others did. `sorted` has all ranks' times.
double lateness_among(const std::vector<double>& sorted, double own);
// For each trace, the lateness that is its own doing, by step. A trace that marks no steps is cut
// into that many stretches.
std::vector<std::map<int, double>> lateness_by_step(const MatchedJob& matched,
                                                    std::size_t stretches);

// These fill in the diagnosis: `ranks` and `kinds`, the kinds' expected times, `stragglers` and
// `longest_wait`, `findings`, and `timeline`.
void add_usage(const MatchedJob& matched, Diagnosis& diagnosis);
void add_expectations(const RunSet& benchmark, Diagnosis& diagnosis);
void add_stragglers(const MatchedJob& matched, Diagnosis& diagnosis);
void add_findings(Diagnosis& diagnosis);
void add_timeline(const MatchedJob& matched, Diagnosis& diagnosis);

}  // namespace collbench
