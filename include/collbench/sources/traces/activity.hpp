// Collects what a rank did besides communicating, from the events of a profiler trace.
#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// Two names in RankActivity::time_by_name that are of no event.
inline constexpr std::string_view kGpuCompute = "its GPU's compute kernels";
inline constexpr std::string_view kUntraced = "code that the profiler does not see";

class ActivityLog {
 public:
  // An event of a call is given without its name.
  void add_cpu_event(std::string_view name, Span span, std::uint64_t thread);
  void add_compute_kernel(Span span) { kernels_.push_back(span); }

  // Sets Trace::activity for the trace's steps, or that one of them. On gloo it also cuts each send
  // and receive down to the time for which it was waited.
  void add_to(Trace& trace, std::optional<int> step);

 private:
  struct Event {
    Span span;
    const std::string* name;
    std::uint64_t thread;
  };

  Spans cpu_compute(const Trace& trace);

  std::set<std::string, std::less<>> names_;
  std::deque<Event> events_;
  std::vector<Span> kernels_;
};

}  // namespace collbench
