// PyTorch profiler (Kineto) traces. Up to three kinds of event record a collective, and the reader
// uses the most complete kind that the trace has:
//  - record_param_comms, which NCCL's process group writes with every argument of the call;
//  - a GPU kernel, which repeats those arguments;
//  - c10d::NAME, the call of the process group, which has only shapes and is all that gloo writes.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <tuple>
#include <unordered_map>

#include "collbench/base/text.hpp"
#include "collbench/sources/traces/calls.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

// Older traces write times as strings.
double time_in(const Json& event, std::string_view key) {
  constexpr double kLatestMicroseconds = 1e30;  // So that it fits in a float.
  const Json& value = member_of(event, key);
  const double time =
      value.IsNumber() ? value.GetDouble() : parse_decimal(string_of(value)).value_or(0);
  return std::abs(time) < kLatestMicroseconds ? time : 0;
}

// The value is a list of split sizes that is written as a string, such as "[1, 3]".
bool has_uneven_splits(const Json& value) {
  const std::string_view list = string_of(value);
  const auto sizes = split(list.starts_with('[') ? list.substr(1, list.size() - 2) : "", ',');
  return std::ranges::any_of(sizes, [&](std::string_view size) {
    return parse_digits(trim(size)) && trim(size) != trim(sizes.front());
  });
}

// The shapes of an event's input, which is one tensor or a list of them. A scalar and an input that
// was not recorded both have no shape.
std::span<const Json> shapes_of_input(const Json& arguments, std::size_t position) {
  const auto inputs = items_of(member_of(arguments, "Input Dims"));
  if (position >= inputs.size() || items_of(inputs[position]).empty()) {
    return {};
  }
  const auto items = items_of(inputs[position]);
  return items.front().IsArray() ? items : inputs.subspan(position, 1);
}

// The type of the first input, unless that is a list of tensors, which has none.
std::optional<DType> first_dtype(const Json& arguments) {
  return torch_dtype(first_string_in(member_of(arguments, "Input type")));
}

// The low bits of the first tensor's size, by which a c10d call is matched to its back end's event.
std::uint32_t size_key(const Json& arguments) {
  const auto shapes = shapes_of_input(arguments, shapes_of_input(arguments, 0).empty() ? 1 : 0);
  return static_cast<std::uint32_t>(
      shapes.empty() ? 1 : elements_in_shapes(shapes.first(1)).value_or(0));
}

TorchCall recorded_call(const Json& arguments, CollectiveId collective) {
  return {.input = count_in(member_of(arguments, "In msg nelems")),
          .output = count_in(member_of(arguments, "Out msg nelems")),
          .ranks = count_in(member_of(arguments, "Group size")).value_or(0),
          .collective = collective,
          .dtype = torch_dtype(string_of(member_of(arguments, "dtype"))),
          .has_uneven_splits = describe(collective).exchanges &&
                               (has_uneven_splits(member_of(arguments, "In split size")) ||
                                has_uneven_splits(member_of(arguments, "Out split size")))};
}

// c10d's calls take their output first and then their input, unless one tensor is both.
TorchCall c10d_call(const Json& arguments, CollectiveId collective) {
  const std::optional<DType> dtype = first_dtype(arguments);
  const auto elements_of = [&](std::size_t position) {
    const auto shapes = shapes_of_input(arguments, position);
    const bool is_scalar = dtype && shapes.empty();
    return is_scalar ? 1 : elements_in_shapes(shapes);
  };
  return {.input = elements_of(describe(collective).sharded ? 1 : 0),
          .output = elements_of(0),
          .collective = collective,
          .dtype = dtype,
          .has_uneven_splits = std::ranges::any_of(
              items_of(member_of(arguments, "Concrete Inputs")), has_uneven_splits)};
}

// These two are kept small, since a trace may have a million of each.
struct TimedCall {
  double start_us = 0;
  float duration_us = 0;
  std::uint32_t size_key = 0;
  TorchCall call;
};
using TypedTensor = std::tuple<std::uint32_t, double, DType>;  // Size key, start time and type.

// The calls that one kind of event records.
struct CallList {
  TorchCall (*read_call)(const Json& arguments, CollectiveId collective);
  std::deque<TimedCall> calls;
  LeftOut left_out;
  std::optional<std::size_t> process;  // That of the first event, hashed since it may be a name.

  bool exists() const { return process.has_value(); }

  void add(const Json& event, const Json& arguments, std::string_view name) {
    const Json& pid = member_of(event, "pid");
    const std::size_t own =
        whole_number(pid).value_or(std::hash<std::string_view>()(string_of(pid)));
    process = process.value_or(own);
    if (process != own) {
      left_out.add("calls of other processes, in a trace that was merged from several");
    } else if (const auto collective = collective_called(name, left_out)) {
      require_room_for_one_more(calls.size());
      calls.push_back({time_in(event, "ts"), static_cast<float>(time_in(event, "dur")),
                       size_key(arguments), read_call(arguments, *collective)});
    }
  }
};

// A c10d call on a list of tensors records no type, but the back end's event that follows it, such
// as `gloo:all_reduce`, does. Each such call takes the next unused event of its size.
void take_types(std::deque<TimedCall>& calls, std::deque<TypedTensor> types) {
  std::ranges::sort(types);
  std::unordered_map<std::uint32_t, std::ptrdiff_t> taken;
  for (TimedCall& timed : calls) {
    if (timed.call.dtype) {
      continue;
    }
    std::ptrdiff_t& first_free = taken[timed.size_key];
    const auto next = std::lower_bound(types.begin() + first_free, types.end(),
                                       TypedTensor{timed.size_key, timed.start_us, {}});
    if (next != types.end() && std::get<0>(*next) == timed.size_key) {
      timed.call.dtype = std::get<2>(*next);
      first_free = next - types.begin() + 1;
    }
  }
}

// A job on NCCL may also have a group on gloo, whose calls enclose no record_param_comms.
std::uint64_t count_without_record(const std::deque<TimedCall>& c10d,
                                   const std::deque<TimedCall>& records) {
  return static_cast<std::uint64_t>(std::ranges::count_if(c10d, [&](const TimedCall& timed) {
    const auto next = std::ranges::lower_bound(records, timed.start_us, {}, &TimedCall::start_us);
    return next == records.end() || next->start_us > timed.start_us + timed.duration_us;
  }));
}

class ProfilerReader final : public JsonTraceReader {
 public:
  JsonItemReader reader_for(std::string_view key) override {
    // Chrome's format also allows a bare list of events.
    if (key == "traceEvents" || key.empty()) {
      has_events_ = true;
      return [this](std::string_view /*key*/, const Json& event) { add_event(event); };
    }
    if (key == "distributedInfo") {
      return [this](std::string_view name, const Json& value) {
        job_ranks_ = name == "world_size" ? count_in(value).value_or(0) : job_ranks_;
      };
    }
    return {};
  }

  std::optional<Trace> finish() override {
    if (!has_events_) {
      return std::nullopt;
    }
    CallList& best = records_.exists() ? records_ : kernels_.exists() ? kernels_ : c10d_;
    std::ranges::stable_sort(best.calls, {}, &TimedCall::start_us);
    Trace trace{.kind = "a PyTorch profiler trace", .left_out = best.left_out};
    if (&best == &c10d_) {
      take_types(c10d_.calls, std::move(types_));
    } else if (const auto others = count_without_record(c10d_.calls, records_.calls);
               others > 0 && records_.exists()) {
      trace.left_out.add("calls that did not go through NCCL", others);
    }
    for (; !best.calls.empty(); best.calls.pop_front()) {
      add_call(trace, best.calls.front().call, job_ranks_);
    }
    if (steps_ > 1) {
      trace.notes.push_back(fmt::format("it covers {} profiler steps, and all count", steps_));
    }
    return trace;
  }

 private:
  void add_event(const Json& event) {
    const std::string_view category = string_of(member_of(event, "cat"));
    const std::string_view name = string_of(member_of(event, "name"));
    const Json& arguments = member_of(event, "args");
    const std::string_view collective = string_of(member_of(arguments, "Collective name"));
    if (category.starts_with("gpu_")) {
      return;  // The GPU's timeline repeats the annotations of the CPU's.
    }
    if (category == "kernel" || category == "Kernel") {
      if (!collective.empty() && !records_.exists()) {
        kernels_.add(event, arguments, collective);
      }
    } else if (name == "record_param_comms" && !collective.empty()) {
      records_.add(event, arguments, collective);
    } else if (name.starts_with("c10d::")) {
      c10d_.add(event, arguments, name);
    } else if ((name.starts_with("gloo:") || name.starts_with("nccl:")) && !records_.exists()) {
      if (const auto dtype = first_dtype(arguments)) {
        require_room_for_one_more(types_.size());
        types_.emplace_back(size_key(arguments), time_in(event, "ts"), *dtype);
      }
    } else if (name.starts_with("ProfilerStep#")) {
      ++steps_;
    }
  }

  CallList records_{recorded_call};
  CallList kernels_{recorded_call};
  CallList c10d_{c10d_call};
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
