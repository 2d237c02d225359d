#include "collbench/sources/traces/activity.hpp"

#include <unordered_map>

namespace collbench {
namespace {

// gloo's event of an isend or an irecv lasts until the rank has waited for it, which in a pipeline
// can be at the end of the step. The rank can have waited only since it last computed.
void cut_messages_to_their_waits(std::deque<TracedCall>& calls, const Spans& compute) {
  for (TracedCall& call : calls) {
    const Span span = call.span();
    const auto after = std::ranges::upper_bound(compute.parts(), span.end_us, {}, &Span::end_us);
    if (call.has_peer() && call.is_timed && after != compute.parts().begin()) {
      call.start_us = std::max(span.start_us, std::prev(after)->end_us);
      call.duration_us = static_cast<float>(span.end_us - call.start_us);
    }
  }
}

}  // namespace

void ActivityLog::add_cpu_event(std::string_view name, Span span, std::uint64_t thread) {
  constexpr std::size_t kLongestName = 200;
  name = name.substr(0, kLongestName);
  const auto known = names_.find(name);
  events_.push_back({span, &*(known != names_.end() ? known : names_.emplace(name).first), thread});
}

// gloo's waits have no event of their own, and can lie within an operator, as with DTensor. An
// event that encloses no other and is no operator is taken for a wait if it ends as a call does,
// and else for work, such as loading data.
Spans ActivityLog::cpu_compute(const Trace& trace) {
  constexpr double kWakingUs = 3000;
  std::vector<double> ends =
      mapped(trace.calls, [](const TracedCall& call) { return call.span().end_us; });
  std::ranges::sort(ends);
  std::ranges::sort(events_, {}, [](const Event& each) {
    return std::tuple(each.thread, each.span.start_us, -each.span.end_us);
  });
  std::vector<Span> work;
  std::vector<Span> waits;
  for (auto event = events_.begin(); event != events_.end(); ++event) {
    const Span span = event->span;
    const auto next = std::next(event);
    const auto end =
        std::ranges::lower_bound(ends, std::max(span.start_us, span.end_us - kWakingUs));
    if (event->name->starts_with("aten::")) {
      work.push_back(span);
    } else if (next == events_.end() || next->thread != event->thread ||
               next->span.start_us >= span.end_us) {
      const bool is_wait = event->name->empty() || event->name->find("wait") != std::string::npos ||
                           (end != ends.end() && *end <= span.end_us);
      (is_wait ? waits : work).push_back(span);
    }
  }
  return Spans(std::move(work)).without(Spans(std::move(waits)));
}

void ActivityLog::add_to(Trace& trace, std::optional<int> step) {
  std::vector<Span> busy = mapped(events_, &Event::span);
  append(busy, kernels_);
  for (const TracedCall& call : trace.calls) {
    if (call.is_timed) {
      busy.push_back(call.span());
    }
  }
  const Spans traced(std::move(busy));
  RankActivity& activity = trace.activity.emplace();
  activity.is_on_gpu = !kernels_.empty() || !trace.uses_gloo;
  activity.compute = activity.is_on_gpu ? Spans(kernels_) : cpu_compute(trace);
  activity.extent = step && trace.steps.contains(*step)
                        ? trace.steps.at(*step)
                        : trace.span_of_steps().value_or(traced.extent());
  const Span extent = activity.extent;
  std::unordered_map<const std::string*, double> times;
  for (const Event& event : events_) {
    times[event.name] += std::max(0.0, std::min(event.span.end_us, extent.end_us) -
                                           std::max(event.span.start_us, extent.start_us));
  }
  // A trace with Python's stacks has thousands of names, nearly all too brief to explain anything.
  constexpr double kLeastShare = 0.002;
  for (const auto& [name, time_us] : times) {
    if (!name->empty() && time_us > kLeastShare * extent.length()) {
      activity.time_by_name[*name] = time_us;
    }
  }
  activity.time_by_name[std::string(kUntraced)] = extent.length() - traced.length_within(extent);
  if (activity.is_on_gpu) {
    activity.time_by_name[std::string(kGpuCompute)] = activity.compute.length_within(extent);
  } else {
    cut_messages_to_their_waits(trace.calls, activity.compute);
  }
}

}  // namespace collbench
