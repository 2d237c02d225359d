#include "collbench/sources/traces/activity.hpp"

#include <unordered_map>

namespace collbench {

void ActivityLog::add_cpu_event(std::string_view name, Span span) {
  constexpr std::size_t kLongestName = 200;
  name = name.substr(0, kLongestName);
  const auto known = names_.find(name);
  events_.push_back({span, &*(known != names_.end() ? known : names_.emplace(name).first)});
}

RankActivity ActivityLog::summary(const Trace& trace, std::optional<int> step) const {
  std::vector<Span> busy = mapped(events_, &Event::span);
  for (const TracedCall& call : trace.calls) {
    if (call.is_timed) {
      busy.push_back(call.span());
    }
  }
  const Spans traced(std::move(busy));
  RankActivity activity{.is_on_gpu = !kernels_.empty() || !trace.uses_gloo};
  if (step && trace.steps.contains(*step)) {
    activity.extent = trace.steps.at(*step);
  } else if (!trace.steps.empty()) {
    activity.extent = {trace.steps.begin()->second.start_us, trace.steps.rbegin()->second.end_us};
  } else if (!traced.parts().empty()) {
    activity.extent = {traced.parts().front().start_us, traced.parts().back().end_us};
  }
  const Span extent = activity.extent;
  std::unordered_map<const std::string*, double> times;
  std::vector<Span> operators;
  for (const Event& event : events_) {
    times[event.name] += std::max(0.0, std::min(event.span.end_us, extent.end_us) -
                                           std::max(event.span.start_us, extent.start_us));
    if (!activity.is_on_gpu && event.name->starts_with("aten::")) {
      operators.push_back(event.span);
    }
  }
  activity.compute = Spans(activity.is_on_gpu ? kernels_ : operators);
  // A trace with Python's stacks has thousands of names, nearly all too brief to explain anything.
  constexpr double kLeastShare = 0.002;
  for (const auto& [name, time_us] : times) {
    if (time_us > kLeastShare * extent.length()) {
      activity.time_by_name[*name] = time_us;
    }
  }
  activity.time_by_name[std::string(kUntraced)] = extent.length() - traced.length_within(extent);
  if (activity.is_on_gpu) {
    activity.time_by_name[std::string(kGpuCompute)] = activity.compute.length_within(extent);
  }
  return activity;
}

}  // namespace collbench
