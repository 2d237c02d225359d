// What one rank of a real job recorded: its calls, and where the format has them, their times.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collbench/base/errors.hpp"
#include "collbench/core/workload/workload.hpp"
#include "collbench/sources/traces/spans.hpp"

namespace collbench {

inline constexpr int kUnknownPeer = -1;
inline constexpr int kNoStep = -1;

// This is kept small, since a job's traces may have millions.
struct TracedCall {
  // The elements, as NCCL is given them. For an alltoallv, all that this rank sends.
  std::uint64_t count = 0;
  double start_us = 0;         // If the call is not timed, when it was issued.
  float duration_us = 0;       // Of its kernel, or of gloo's work. It includes waiting for peers.
  std::uint32_t group = 0;     // In Trace::groups.
  std::uint32_t parts = 0;     // In Trace::parts.
  std::uint32_t sequence = 0;  // Its number within the group, or 0 if the trace has none.
  int root = 0;                // Within the group. For a send or a receive, the peer.
  int step = kNoStep;
  CollectiveId collective = CollectiveId::allreduce;
  std::optional<DType> dtype;
  Reduction reduction = Reduction::sum;
  bool has_count : 1 = false;
  bool is_timed : 1 = false;
  bool is_barrier : 1 = false;
  bool is_uneven : 1 = false;      // An all-to-all whose parts are known to differ.
  bool with_previous : 1 = false;  // It was launched together with the call before it.

  std::string_view name() const { return is_barrier ? "barrier" : describe(collective).name; }
  bool has_peer() const { return describe(collective).has_peer; }
  Span span() const { return {start_us, start_us + duration_us}; }
  // A call that has several kernels lasts from the first to the last.
  void add_time(Span more);
};

// A process group, or the calls that are only known to be on a group of some size.
struct TracedGroup {
  std::string name;
  int size = 0;             // 0 if it is not known.
  std::vector<int> ranks;   // Empty if they are not known.
  bool is_assumed = false;  // The trace does not state its ranks.
};

// Counts the entries of a trace that are not used, for each reason.
class LeftOut {
 public:
  // The reason completes a note that starts "left out 3: ". `bytes` is empty if they are not known.
  void add(const std::string& reason, std::optional<double> bytes, std::uint64_t count = 1);
  void add(const LeftOut& other);
  // Each gives its share of all the bytes, which are these and those that were left out.
  std::vector<std::string> notes(double kept_bytes) const;
  // The same without the bytes, for calls that are only left out of something.
  std::vector<std::string> counts(std::string_view start) const;

 private:
  struct Tally {
    std::uint64_t calls = 0;
    std::optional<double> bytes;
  };

  std::map<std::string, Tally> tallies_;
};

// In the order of preference, for a folder that has several.
enum class TraceFormat : std::uint8_t { profiler, flight_recorder, execution, nccl_log, step_file };

// Such as "an NCCL debug log".
std::string_view text_of(TraceFormat format);

// What a rank did besides communicating. Only a profiler trace has it.
struct RankActivity {
  Span extent;    // Of the steps, or else of all events.
  Spans compute;  // The GPU's other kernels, or without a GPU the CPU's operators.
  bool is_on_gpu = false;
  // The time within the extent, by the name of an operator or an annotation.
  std::map<std::string, double> time_by_name;
};

struct Trace {
  TraceFormat format = TraceFormat::profiler;
  std::string path;
  std::string host;
  std::optional<int> rank;
  int job_ranks = 0;  // 0 if it is not stated.
  bool uses_gloo = false;
  bool lacks_its_start = false;              // A flight recorder had dropped its first entries.
  std::deque<TracedCall> calls;              // In the order of issue.
  std::vector<TracedGroup> groups{1};        // The first is for calls that tell nothing.
  std::vector<std::uint32_t> listed_groups;  // Those that the rank is in, in the order of creation.
  std::vector<std::vector<std::uint64_t>> parts{1};  // What an alltoallv sends to each member.
  std::map<int, Span> steps;                         // By the N of ProfilerStep#N.
  std::optional<RankActivity> activity;
  LeftOut left_out;
  std::vector<std::string> notes;

  const TracedGroup& group_of(const TracedCall& call) const { return groups[call.group]; }
  // From the start of the first step to the end of the last, if the trace marks any.
  std::optional<Span> span_of_steps() const;
  // The bytes of the whole tensor, if the trace gives its size and type.
  std::optional<double> bytes_of(const TracedCall& call) const;
  // The peer's rank in the job, if the trace gives it.
  std::optional<int> peer_of(const TracedCall& call) const;
};

struct TraceSource {
  std::string path;
  std::string process;  // HOST or HOST:PID in an NCCL log. If empty, the log's first process.
  std::optional<int> step;
  bool wants_activity = false;
};

// The file is of another kind, and not a trace that is damaged.
struct NotATrace : InputError {
  using InputError::InputError;
};

// Tells the format by the content, and streams the file. A step file is only recognised, and
// sources/steps reads it. Throws InputError, which gives the cause but not the file's name.
Trace read_trace(const TraceSource& source, const std::function<void()>& on_progress = {});

// Whether a file starts as a profiler trace or a flight recorder's JSON does.
bool starts_as_timed_trace(std::string_view start);

// `rank0` for rank0.pt.trace.json.gz.
std::string trace_name_of(const std::string& path);

}  // namespace collbench
