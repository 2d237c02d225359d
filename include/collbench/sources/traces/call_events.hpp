// PyTorch records one call in up to four events, and each version of it leaves some out or empty.
// The profiler and the execution trace both have them.
#pragma once

#include <deque>
#include <span>

#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/groups.hpp"

namespace collbench {

enum class EventKind : std::uint8_t {
  // These three nest on the calling thread.
  c10d,    // c10d::NAME, with the shapes and the root.
  record,  // record_param_comms, in which NCCL's process group gives all the arguments.
  nccl,    // nccl:NAME, with the shape of the input.
  // These have the call's time, and come later.
  launched_kernel,  // The trace says which thread launched it, and when.
  kernel,
  gloo,  // gloo:NAME, on a thread of the group's, with the shape of the input.
};

struct CallEvent {
  TracedCall call;
  TorchTensors tensors;
  Span span;  // On its thread. For a launched kernel, the time of the launch.
  std::uint64_t thread = 0;
  std::uint32_t id = 0;  // It orders events of equal times, and is otherwise the reader's own.
  EventKind kind = EventKind::c10d;
};

// An operator's arguments, with an item for each in each list.
struct TorchArguments {
  std::span<const Json> shapes;
  std::span<const Json> types;
  std::span<const Json> values;
};

// The kind of an event with this name, if it may be of a call. No kernel is recognised.
std::optional<EventKind> kind_of_event(std::string_view name);

// These two return nothing for what is no call, and leave the span, the thread and the id unset.
// The first is for a c10d, nccl or gloo event.
std::optional<CallEvent> operator_event(std::string_view name, const TorchArguments& arguments,
                                        Trace& trace, GroupTable& groups);

// The arguments of record_param_comms. The profiler and the execution trace name them differently.
struct RecordedArguments {
  const Json& collective;
  const Json& dtype;
  const Json& input;
  const Json& output;
  const Json& group_name;
  const Json& group_size;
  // These are looked up only if they are needed.
  std::function<const Json&(std::string_view profilers_name)> other;
};
std::optional<CallEvent> recorded_event(const RecordedArguments& arguments, Trace& trace,
                                        GroupTable& groups);

// Adds a call to the trace for each set of events that belong together. Needs Trace::steps.
void join_events(std::deque<CallEvent> events, Trace& trace, GroupTable& groups);

// The N of an event that is named ProfilerStep#N.
std::optional<int> profiler_step_in(std::string_view name);

}  // namespace collbench
