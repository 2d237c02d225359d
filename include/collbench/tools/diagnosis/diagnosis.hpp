// Where a real job's step goes, from its traces. docs/diagnose.md has the method.
#pragma once

#include "collbench/sources/traces/job.hpp"
#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {

// The times are for a step, or for the whole trace if it marks no steps.
struct RankUsage {
  int rank = 0;
  std::string host;
  std::string path;
  std::size_t calls = 0;  // In the whole trace.
  double step_us = 0;
  double comm_us = 0;  // While any call ran.
  // The part of that in which every running call was waiting for another rank.
  double wait_us = 0;
  double transfer_us = 0;  // While any call that is split moved data.
  double exposed_us = 0;   // The part of comm_us that no compute overlapped.
  double exposed_wait_us = 0;
  double free_compute_us = 0;  // Compute that no call overlapped.

  double overlap_pct() const { return 100 * std::max(0.0, 1 - exposed_us / comm_us); }
};

// Calls that are alike in all that sets their time.
struct CallKind {
  struct OnRank {
    std::size_t trace = 0;
    double calls = 0;  // In a step.
    // The median transfer, where those of one group that run at once share their time, as they
    // share the links. In the second, those of other groups do too, since they may.
    double alone_us = 0;
    double least_us = 0;
    double exposed_us = 0;  // Of all its transfers in a step.
  };

  TracedCall example;
  int example_rank = 0;
  std::vector<int> group;  // The example's ranks, if they are known. Of a message, its peer.
  int ranks = 0;           // In its group, or 0.
  int stride = 0;  // Between the ranks of a group that is not the whole job, or to the peer.
  std::optional<double> bytes;
  // Whether every rank of these calls has them timed. If not, a transfer may include waiting.
  bool is_split = false;
  double time_us = 0;  // These two are means over the calls.
  double wait_us = 0;
  std::vector<OnRank> on_ranks;
  std::optional<double> expected_us;  // What the benchmark gives, and the top of its range.
  std::optional<double> expected_most_us;

  std::string text() const;  // Such as "allreduce float32 4096 on 8 ranks".
  double per_step() const;   // On a rank that makes them.
  double alone_us() const;
  std::optional<double> busbw() const;
};

struct LateRank {
  int rank = 0;
  std::string host;
  double late_us = 0;  // At a call for which it is late.
  double cost_us = 0;  // To a step.
  std::size_t late_calls = 0;
  std::size_t calls = 0;
  std::size_t late_steps = 0;
  std::string activity;  // What takes it longer than the others, and by how much in a step.
  double activity_us = 0;
};

struct JobFinding {
  std::string_view kind;
  std::optional<double> cost_us;
  std::string summary;
  std::string remedy;
};

// Some of a rank's time, from the start of the timeline.
struct TimelineRow {
  int rank = 0;
  std::string host;
  std::vector<Span> compute;
  std::vector<Span> wait;
  std::vector<Span> transfer;
  std::vector<Span> unsplit;
};

struct JobTimeline {
  std::vector<int> steps;
  double length_us = 0;
  std::vector<TimelineRow> rows;
};

struct Diagnosis {
  TraceFormat format = TraceFormat::profiler;
  int job_ranks = 0;
  std::vector<int> missing_ranks;
  std::size_t steps = 0;  // 0 if the traces mark none.
  double step_us = 0;
  bool is_timed = false;     // If not, no time is known.
  bool has_compute = false;  // If not, all communication counts as exposed.
  bool has_benchmark = false;
  bool uses_gloo = false;
  std::vector<RankUsage> ranks;
  std::vector<CallKind> kinds;  // The longest in all first.
  std::vector<LateRank> stragglers;
  std::string longest_wait;          // Describes the longest wait that no straggler caused.
  std::vector<JobFinding> findings;  // At least one, and the costliest first.
  JobTimeline timeline;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  double mean_of(double RankUsage::*time) const;
  std::string_view period() const { return steps > 0 ? "a step" : "in the trace"; }
};

// `benchmark` may be null. Throws InputError if the traces are not of one job.
Diagnosis diagnose(TracedJob job, const RunSet* benchmark);

std::string diagnosis_text(const Diagnosis& diagnosis);
std::string diagnosis_json(const Diagnosis& diagnosis);

// Such as "60.12 ms", and "rank 3 on node-7".
std::string duration_text(double time_us);
std::string rank_text(int rank, const std::string& host);

}  // namespace collbench
