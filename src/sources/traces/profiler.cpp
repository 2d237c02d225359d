// PyTorch profiler (Kineto) traces.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <tuple>
#include <unordered_map>

#include "collbench/sources/traces/formats.hpp"
#include "collbench/sources/traces/profiler_event.hpp"

namespace collbench {
namespace {

// These are small, since a trace may have a million of each.
struct TimedCall {
  double start_us = 0;
  float duration_us = 0;
  std::uint32_t first_elements = 0;  // Its low bits.
  TorchCall call;
};

using TypedTensor = std::tuple<std::uint32_t, double, DType>;  // Those bits, and when it was sent.

// One of the accounts that a trace gives of its collectives.
struct Account {
  std::deque<TimedCall> calls;
  LeftOut left_out;
  std::optional<std::size_t> process;  // Of its first event.

  bool exists() const { return process.has_value(); }

  void add(const ProfilerEvent& event) {
    constexpr double kLongestMicroseconds = 1e12;
    process = process.value_or(event.process());
    if (process != event.process()) {
      left_out.add("calls of other processes, in a trace that was merged from several");
    } else if (const auto collective = collective_called(event.call_name(), left_out)) {
      require_room_for_one_more(calls.size());
      calls.push_back(
          {event.start_us(),
           static_cast<float>(std::clamp(event.duration_us(), 0.0, kLongestMicroseconds)),
           static_cast<std::uint32_t>(event.first_elements()), event.call(*collective)});
    }
  }
};

// Gives each call without a type that of the next backend event of its size that no earlier call
// has taken.
void take_types(std::deque<TimedCall>& calls, std::deque<TypedTensor> types) {
  std::ranges::sort(types);
  std::unordered_map<std::uint32_t, std::ptrdiff_t> taken;
  for (TimedCall& timed : calls) {
    if (timed.call.dtype) {
      continue;
    }
    std::ptrdiff_t& first_free = taken[timed.first_elements];
    const auto next = std::lower_bound(types.begin() + first_free, types.end(),
                                       TypedTensor{timed.first_elements, timed.start_us, {}});
    if (next != types.end() && std::get<0>(*next) == timed.first_elements) {
      timed.call.dtype = std::get<2>(*next);
      first_free = next - types.begin() + 1;
    }
  }
}

// A job on NCCL may also have a group on gloo, whose calls hold no record_param_comms.
std::uint64_t count_without_record(const std::deque<TimedCall>& c10d,
                                   const std::deque<TimedCall>& records) {
  return static_cast<std::uint64_t>(std::ranges::count_if(c10d, [&](const TimedCall& timed) {
    const auto next = std::ranges::lower_bound(records, timed.start_us, {}, &TimedCall::start_us);
    return next == records.end() || next->start_us > timed.start_us + timed.duration_us;
  }));
}

class ProfilerReader final : public JsonTraceReader {
 public:
  bool has_found_its_list() const override { return has_events_; }

  void on_open(JsonPath path) override {
    if (path.size() == 1) {
      // Chrome's format also allows a bare list of events.
      event_depth_ = path[0].empty() ? 1 : path[0] == "traceEvents" ? 2 : kOutside;
      has_events_ = has_events_ || event_depth_ != kOutside;
    } else if (path.size() > event_depth_) {
      event_.on_open(path.subspan(event_depth_));
    }
  }

  void on_scalar(JsonPath path, const JsonScalar& value) override {
    if (path.size() > event_depth_) {
      event_.on_scalar(path.subspan(event_depth_), value);
    } else if (path.size() == 2 && path[0] == "distributedInfo" && path[1] == "world_size") {
      job_ranks_ = count_in(value).value_or(0);
    }
  }

  void on_close(JsonPath path) override {
    if (path.size() > event_depth_) {
      event_.on_close(path.subspan(event_depth_));
    } else if (path.size() == event_depth_) {
      add_event();
      event_ = {};
    }
  }

  Trace finish() override {
    Account& account = comms_.exists() ? comms_ : kernels_.exists() ? kernels_ : c10d_;
    std::ranges::stable_sort(account.calls, {}, &TimedCall::start_us);
    Trace trace{.kind = "a PyTorch profiler trace", .left_out = account.left_out};
    if (&account == &c10d_) {
      take_types(c10d_.calls, std::move(types_));
    } else if (const auto others = count_without_record(c10d_.calls, comms_.calls);
               others > 0 && comms_.exists()) {
      trace.left_out.add("calls that did not go through NCCL", others);
    }
    for (; !account.calls.empty(); account.calls.pop_front()) {
      add_call(trace, account.calls.front().call, job_ranks_);
    }
    if (steps_ > 1) {
      trace.notes.push_back(fmt::format("it covers {} profiler steps, and all count", steps_));
    }
    return trace;
  }

 private:
  static constexpr std::size_t kOutside = SIZE_MAX;

  void add_event() {
    using Kind = ProfilerEvent::Kind;
    const Kind kind = event_.kind();
    steps_ += kind == Kind::step ? 1 : 0;
    if (kind == Kind::comms) {
      if (!comms_.exists()) {
        kernels_ = {};
        types_.clear();
      }
      comms_.add(event_);
    } else if (kind == Kind::c10d) {
      c10d_.add(event_);
    } else if (kind == Kind::kernel && !comms_.exists()) {
      kernels_.add(event_);
    } else if (kind == Kind::backend && !comms_.exists() && event_.first_dtype()) {
      require_room_for_one_more(types_.size());
      types_.emplace_back(static_cast<std::uint32_t>(event_.first_elements()), event_.start_us(),
                          *event_.first_dtype());
    }
  }

  std::size_t event_depth_ = kOutside;
  ProfilerEvent event_;
  Account comms_;
  Account kernels_;
  Account c10d_;
  std::deque<TypedTensor> types_;
  std::uint64_t job_ranks_ = 0;
  std::uint64_t steps_ = 0;
  bool has_events_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_profiler_reader() {
  return std::make_unique<ProfilerReader>();
}

}  // namespace collbench
