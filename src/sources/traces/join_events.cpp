// Finds the events that belong to one call, and adds up what they say of it.
#include <unordered_map>

#include "collbench/sources/traces/call_events.hpp"

namespace collbench {
namespace {

// A call as far as it is known. It has the span and the thread of its outermost event.
struct JoinedCall : CallEvent {
  std::uint64_t gloo_thread = 0;
  bool has_record = false;
  bool is_on_nccl = false;
  bool is_on_gloo = false;
  bool is_replaced = false;
};

// A record is the best source of everything but the root, which older ones do not have.
void take_arguments(JoinedCall& joined, const CallEvent& event) {
  const bool is_best = event.kind == EventKind::record && !joined.call.is_barrier;
  const auto take = [&](auto& known, const auto& told) {
    known = told && (is_best || !known) ? told : known;
  };
  take(joined.tensors.input, event.tensors.input);
  take(joined.tensors.output, event.tensors.output);
  take(joined.tensors.type, event.tensors.type);
  take(joined.call.parts, event.call.parts);
  take(joined.call.sequence, event.call.sequence);
  if (event.call.group != 0 && (event.kind == EventKind::record || joined.call.group == 0)) {
    joined.call.group = event.call.group;
  }
  joined.call.root = joined.call.root == kUnknownPeer ? event.call.root : joined.call.root;
  joined.call.is_uneven = joined.call.is_uneven || event.call.is_uneven;
}

// gloo runs a reduce-scatter as all-reduces. A kernel whose name says little is taken for a
// sendrecv, and may be of any call.
bool may_be_work_of(const TracedCall& work, const TracedCall& call) {
  return work.collective == call.collective || work.collective == CollectiveId::sendrecv ||
         (work.collective == CollectiveId::allreduce &&
          call.collective == CollectiveId::reducescatter);
}

class EventJoiner {
 public:
  // Takes the events in the order of their start.
  void add(const CallEvent& event) {
    const bool is_joined = event.kind == EventKind::launched_kernel ? join_launch(event)
                           : event.kind > EventKind::nccl           ? join_work(event)
                                                                    : join_nested(event);
    if (!is_joined) {
      start_call(event);
    }
  }

  std::deque<JoinedCall> calls;

 private:
  // The calls that a thread has made since it last launched a kernel, and the last of all.
  struct Thread {
    std::vector<JoinedCall*> unlaunched;
    JoinedCall* last = nullptr;
    JoinedCall* uneven = nullptr;  // The last call that ran as one for each root.
    int roots = 0;
  };

  static void note_kind(JoinedCall& joined, const CallEvent& event) {
    joined.has_record = joined.has_record || event.kind == EventKind::record;
    if (event.kind == EventKind::gloo) {
      joined.is_on_gloo = true;
      joined.gloo_thread = event.thread;
    } else if (event.kind != EventKind::c10d) {
      joined.is_on_nccl = true;
    }
  }

  static void join(JoinedCall& joined, const CallEvent& event) {
    take_arguments(joined, event);
    note_kind(joined, event);
    if (event.call.is_timed) {
      joined.call.add_time(event.call.span());
    }
  }

  void start_call(const CallEvent& event) {
    require_room_for_one_more(calls.size());
    JoinedCall& joined = calls.emplace_back(JoinedCall{event});
    note_kind(joined, event);
    if (event.kind <= EventKind::nccl) {
      Thread& thread = threads_[event.thread];
      thread.last = &joined;
      thread.unlaunched.push_back(&joined);
      idle_.push_back(&joined);
    }
  }

  // An all-gather of uneven shards is recorded, and within it the broadcast from each rank that
  // really runs. A reduce-scatter likewise has reduces.
  bool start_part_of_uneven(CallEvent event) {
    Thread& thread = threads_[event.thread];
    JoinedCall* const last = thread.last;
    if (!describe(event.call.collective).rooted || last == nullptr) {
      return false;
    }
    if (event.span.start_us < last->span.end_us) {
      if (describe(last->call.collective).rooted || !describe(last->call.collective).sharded) {
        return false;
      }
      last->is_replaced = true;
      thread.uneven = last;
      thread.roots = 0;
    } else if (!is_within(thread.uneven, event)) {
      return false;
    }
    event.call.group = thread.uneven->call.group;
    event.call.root = thread.roots++;
    event.tensors.type = event.tensors.type ? event.tensors.type : thread.uneven->tensors.type;
    start_call(event);
    return true;
  }

  static bool is_within(const JoinedCall* call, const CallEvent& event) {
    return call != nullptr && event.span.start_us < call->span.end_us;
  }

  bool join_nested(const CallEvent& event) {
    if (start_part_of_uneven(event)) {
      return true;
    }
    JoinedCall* const last = threads_[event.thread].last;
    if (!is_within(last, event) ||
        (event.kind == EventKind::record && last->has_record && !last->call.is_barrier)) {
      return false;
    }
    if (event.kind == EventKind::c10d) {
      return event.call.collective == last->call.collective && !last->is_on_nccl;
    }
    join(*last, event);
    return true;
  }

  // A kernel is launched within its call. Calls that are coalesced, as by batch_isend_irecv, have
  // one kernel, which is launched after the last of them.
  bool join_launch(const CallEvent& kernel) {
    Thread& thread = threads_[kernel.thread];
    std::vector<JoinedCall*> unlaunched = std::exchange(thread.unlaunched, {});
    if (thread.last != nullptr && kernel.span.start_us <= thread.last->span.end_us) {
      join(*thread.last, kernel);
      return true;
    }
    JoinedCall* later = nullptr;
    for (; !unlaunched.empty(); unlaunched.pop_back()) {
      JoinedCall& joined = *unlaunched.back();
      const TracedCall& last = thread.last->call;
      if (joined.is_on_gloo ||
          !(may_be_work_of(kernel.call, joined.call) || is_within(thread.uneven, kernel)) ||
          (last.has_peer() ? !joined.call.has_peer() : joined.call.collective != last.collective)) {
        break;
      }
      joined.call.add_time(kernel.call.span());
      if (later != nullptr) {
        later->call.with_previous = true;
      }
      later = &joined;
    }
    return later != nullptr;
  }

  // Work starts roughly in the order of issue, but that of two threads or streams can change
  // places. It goes to the earliest call of its size that has none, or else of any size.
  bool join_work(const CallEvent& work) {
    constexpr std::ptrdiff_t kMostPassed = 256;
    const bool is_gloo = work.kind == EventKind::gloo;
    const auto fits = [&](const JoinedCall* each) {
      return !each->call.is_timed && !each->is_on_gloo && !each->is_replaced &&
             !(is_gloo && each->is_on_nccl) && may_be_work_of(work.call, each->call);
    };
    // NCCL's calls never get gloo's work, and would pile up in front of those that do.
    while (!idle_.empty() &&
           (idle_.front()->call.is_timed ||
            (is_gloo && idle_.front()->is_on_nccl && std::ssize(idle_) > kMostPassed))) {
      idle_.pop_front();
    }
    const auto end = idle_.begin() + std::min(std::ssize(idle_), kMostPassed);
    auto found = std::find_if(idle_.begin(), end, [&](const JoinedCall* each) {
      return fits(each) && each->tensors.input == work.tensors.input &&
             (work.call.group == 0 || work.call.group == each->call.group);
    });
    found = found == end ? std::find_if(idle_.begin(), end, fits) : found;
    if (found != end) {
      last_worked_ = *found;
      idle_.erase(found);
    } else if (!is_gloo || last_worked_ == nullptr ||
               !may_be_work_of(work.call, last_worked_->call) ||
               !describe(last_worked_->call.collective).sharded) {
      return false;  // Otherwise it is further work for a list of tensors.
    }
    join(*last_worked_, work);
    return true;
  }

  std::unordered_map<std::uint64_t, Thread> threads_;
  std::deque<JoinedCall*> idle_;
  JoinedCall* last_worked_ = nullptr;
};

void take_groups_from_threads(std::deque<JoinedCall>& calls, const Trace& trace,
                              GroupTable& groups) {
  // Sends and receives are worked on by the calling thread.
  const auto has_worker = [](const JoinedCall& each) {
    return each.is_on_gloo && each.gloo_thread != each.thread;
  };
  std::map<std::uint64_t, int> sizes;
  for (const JoinedCall& each : calls) {
    if (has_worker(each)) {
      sizes[each.gloo_thread] = std::max(sizes[each.gloo_thread], trace.group_of(each.call).size);
    }
  }
  const std::map<std::uint64_t, std::uint32_t> found = groups.groups_of_threads(sizes);
  for (JoinedCall& each : calls) {
    if (!found.empty() && has_worker(each)) {
      each.call.group = found.at(each.gloo_thread);
    }
  }
}

// The profiler drops the arguments of work that had not ended when it stopped. Such a call takes
// the type of the call of its collective and size before it, which is that of the step before.
void take_types_from_earlier_calls(std::deque<JoinedCall>& calls) {
  std::map<std::pair<CollectiveId, std::optional<std::uint64_t>>, std::optional<TorchType>> types;
  for (JoinedCall& each : calls) {
    if (each.is_on_gloo) {
      std::optional<TorchType>& known = types[{each.call.collective, each.tensors.input}];
      known = each.tensors.type = each.tensors.type ? each.tensors.type : known;
    }
  }
}

// Gives the step in which a time lies. Times must be asked for in order.
class StepFinder {
 public:
  explicit StepFinder(const std::map<int, Span>& steps) : step_(steps.begin()), end_(steps.end()) {}

  int at(double time_us) {
    while (step_ != end_ && std::next(step_) != end_ &&
           std::next(step_)->second.start_us <= time_us) {
      ++step_;
    }
    const bool is_within = step_ != end_ && time_us >= step_->second.start_us &&
                           (std::next(step_) != end_ || time_us <= step_->second.end_us);
    return is_within ? step_->first : kNoStep;
  }

 private:
  std::map<int, Span>::const_iterator step_;
  std::map<int, Span>::const_iterator end_;
};

}  // namespace

void join_events(std::deque<CallEvent> events, Trace& trace, GroupTable& groups) {
  std::ranges::sort(events, {}, [](const CallEvent& each) {
    return std::tuple(each.span.start_us, each.kind, each.id);
  });
  EventJoiner joiner;
  for (; !events.empty(); events.pop_front()) {
    joiner.add(events.front());
  }
  std::deque<JoinedCall>& calls = joiner.calls;
  take_groups_from_threads(calls, trace, groups);
  groups.finish();
  take_types_from_earlier_calls(calls);
  trace.uses_gloo = std::ranges::none_of(calls, &JoinedCall::is_on_nccl);
  StepFinder steps(trace.steps);
  for (; !calls.empty(); calls.pop_front()) {
    JoinedCall& joined = calls.front();
    TracedCall& call = joined.call;
    if (joined.is_replaced) {
      continue;
    }
    call.step = steps.at(joined.span.start_us);
    call.root =
        call.has_peer() || (describe(call.collective).rooted && call.root > 0) ? call.root : 0;
    // gloo's send or receive lasts until it is waited for.
    if (joined.is_on_gloo && call.has_peer() && !trace.calls.empty()) {
      const TracedCall& previous = trace.calls.back();
      call.with_previous = previous.has_peer() && call.start_us < previous.span().end_us;
    }
    add_call(trace, call, joined.tensors);
  }
  if (std::ranges::none_of(trace.calls, [](const TracedCall& call) { return call.is_timed; })) {
    guess_launches(trace);
  }
}

}  // namespace collbench
