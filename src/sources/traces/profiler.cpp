// PyTorch profiler (Kineto) traces, whose events come in any order.
#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/activity.hpp"
#include "collbench/sources/traces/call_events.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

// Older traces write times as strings.
std::optional<double> time_in(const Json& event, std::string_view key) {
  constexpr double kLatestMicroseconds = 1e18;
  const Json& value = member_of(event, key);
  const auto time = value.IsNumber() ? value.GetDouble() : parse_decimal(string_of(value));
  return time && std::abs(*time) < kLatestMicroseconds ? time : std::nullopt;
}

// A process or a thread may have a name in place of a number.
std::uint64_t id_in(const Json& event, std::string_view key) {
  const Json& id = member_of(event, key);
  return count_in(id).value_or(std::hash<std::string_view>()(string_of(id)));
}

// Besides NCCL's, these are the kernels of DeepEP, vLLM, NVSHMEM and PyTorch's symmetric memory.
// They wait for their peers too, and counted as compute they would hide a straggler.
bool is_communication_kernel(std::string_view name) {
  constexpr auto kLibraries =
      std::to_array<std::string_view>({"nccl", "rccl", "msccl", "deep_ep::", "nvshmem"});
  name = name.substr(0, name.find('<')).substr(name.starts_with("void ") ? name.find(' ') + 1 : 0);
  return std::ranges::any_of(kLibraries,
                             [&](std::string_view each) { return name.starts_with(each); }) ||
         name.find("cross_device_reduce") != name.npos ||
         name.find("_shot_all_reduce") != name.npos;
}

// Such as ncclDevKernel_AllReduce_Sum_f32_RING_LL. One that names no collective is a sendrecv.
CollectiveId collective_of_kernel(std::string_view name) {
  const std::string lower = lower_case(name.substr(0, name.find('(')));
  for (const Collective& collective : collectives()) {
    if (lower.find(fmt::format("_{}_", collective.name)) != std::string::npos) {
      return collective.id;
    }
  }
  return CollectiveId::sendrecv;
}

struct KernelLaunch {
  std::uint64_t correlation = 0;
  std::uint64_t thread = 0;
  double time_us = 0;
};

class ProfilerReader final : public JsonTraceReader {
 public:
  explicit ProfilerReader(const TraceSource& source) : source_(&source) {}

  JsonItemReader reader_for(std::string_view key) override {
    // Chrome's format also allows a bare list of events.
    if (key == "traceEvents" || key.empty()) {
      has_events_ = true;
      return [this](std::string_view /*key*/, const Json& event) { add_event(event); };
    }
    if (key == "distributedInfo") {
      return [this](std::string_view name, const Json& value) { add_job_fact(name, value); };
    }
    if (key == "host_name") {
      return [this](std::string_view /*key*/, const Json& name) {
        trace_.host = as_name_part(std::string(string_of(name)), "", kLongestHost);
      };
    }
    return {};
  }

  std::optional<Trace> finish() override {
    if (!has_events_) {
      return std::nullopt;
    }
    if (!others_events_.empty()) {
      count_other_processes();
    }
    add_kernels();
    join_events(std::move(events_), trace_, groups_);
    if (source_->wants_activity) {
      activity_.add_to(trace_, source_->step);
    }
    // tensorboard_trace_handler names a file HOST_PID.TIME.pt.trace.json.
    const std::string file = std::filesystem::path(source_->path).filename().string();
    if (const auto end = file.rfind(fmt::format("_{}.", process_.value_or(0)));
        trace_.host.empty() && end != std::string::npos &&
        std::ranges::count(file.substr(end), '.') >= 4) {
      trace_.host = as_name_part(file.substr(0, end), "", kLongestHost);
    }
    return std::move(trace_);
  }

 private:
  static constexpr std::size_t kLongestHost = 255;

  void add_job_fact(std::string_view name, const Json& value) {
    if (name == "world_size") {
      trace_.job_ranks = rank_in(value).value_or(0);
    } else if (name == "rank") {
      trace_.rank = rank_in(value);
    } else if (name == "pg_config") {
      groups_.list_groups(value);
    }
  }

  void add_event(const Json& event) {
    const std::string_view category = string_of(member_of(event, "cat"));
    const std::string_view name = string_of(member_of(event, "name"));
    if (category.starts_with("gpu_")) {
      return;  // These are copies, and the CPU's annotations repeated on the GPU's timeline.
    }
    const auto start = time_in(event, "ts");
    const auto duration = time_in(event, "dur");
    const Span span{start.value_or(0), start.value_or(0) + std::max(0.0, duration.value_or(0))};
    if (!(start && duration) && source_->wants_activity &&
        string_of(member_of(event, "ph")) == "X") {
      trace_.left_out.add("events without a valid start or duration", std::nullopt);
    } else if (category == "kernel" || category == "Kernel") {
      add_kernel(event, name, span);
    } else if (const auto kind = kind_of_event(name)) {
      add_call_event(event, name, span, *kind);
    } else if (const auto step = profiler_step_in(name)) {
      trace_.steps.try_emplace(*step, span);
    } else {
      if ((category.starts_with("cuda_") || category == "Runtime") &&
          name.find("Launch") != std::string_view::npos) {
        launches_.push_back(
            {id_in(member_of(event, "args"), "correlation"), id_in(event, "tid"), span.start_us});
      }
      // The category Trace is the profiler's own span, and cuda_sync repeats the CPU's waits.
      if (source_->wants_activity && category != "Trace" && category != "cuda_sync" &&
          duration > 0) {
        activity_.add_cpu_event(name, span, id_in(event, "tid"));
      }
    }
  }

  std::optional<CallEvent> recorded_in(const Json& arguments) {
    const auto at = [&](std::string_view key) -> const Json& { return member_of(arguments, key); };
    auto event =
        recorded_event({at("Collective name"), at("dtype"), at("In msg nelems"),
                        at("Out msg nelems"), at("Process Group Name"), at("Group size"), at},
                       trace_, groups_);
    if (event) {
      event->call.sequence = static_cast<std::uint32_t>(count_in(at("Seq")).value_or(0));
    }
    return event;
  }

  void add_call_event(const Json& event, std::string_view name, Span span, EventKind kind) {
    const Json& arguments = member_of(event, "args");
    const auto list = [&](std::string_view key) { return items_of(member_of(arguments, key)); };
    std::optional<CallEvent> found =
        kind == EventKind::record
            ? recorded_in(arguments)
            : operator_event(name,
                             {list("Input Dims"), list("Input type"), list("Concrete Inputs")},
                             trace_, groups_);
    if (!found) {
      return;
    }
    found->span = span;
    found->thread = id_in(event, "tid");
    if (kind == EventKind::gloo) {
      found->call.add_time(found->span);
    } else if (source_->wants_activity) {
      activity_.add_cpu_event("", found->span, found->thread);
    }
    process_ = process_.value_or(id_in(event, "pid"));
    keep(*found, process_ == id_in(event, "pid") ? events_ : others_events_);
  }

  // Nothing tells whose a kernel is, so none is used.
  void count_other_processes() {
    if (source_->wants_activity) {
      throw InputError("it was merged from several processes' traces; give each rank's own file");
    }
    kernels_.clear();
    Trace others{.job_ranks = trace_.job_ranks, .groups = trace_.groups, .parts = trace_.parts};
    GroupTable groups(others);
    join_events(std::move(others_events_), others, groups);
    for (const TracedCall& call : others.calls) {
      trace_.left_out.add("calls of other processes, in a trace that was merged from several",
                          others.bytes_of(call));
    }
  }

  // Newer kernels repeat the arguments of their call.
  void add_kernel(const Json& event, std::string_view name, Span span) {
    const Json& arguments = member_of(event, "args");
    const std::string_view called = string_of(member_of(arguments, "Collective name"));
    if (!is_communication_kernel(name) &&
        (called.empty() || name.find("nccl") == std::string_view::npos)) {
      if (source_->wants_activity) {
        activity_.add_compute_kernel(span);
      }
      return;
    }
    std::optional<CallEvent> recorded =
        called == "coalesced" ? std::nullopt : recorded_in(arguments);
    CallEvent kernel = recorded.value_or(CallEvent{{.collective = collective_of_kernel(name)}});
    kernel.kind = EventKind::kernel;
    kernel.span = span;
    kernel.thread = id_in(arguments, "correlation");  // Until its launch is found.
    kernel.call.add_time(kernel.span);
    kernels_.push_back(kernel);
  }

  // A trace that was cut down to its communication has no launches at all.
  void add_kernels() {
    std::ranges::sort(launches_, {}, &KernelLaunch::correlation);
    // The kernels of a CUDA graph have one launch, and then keep this order.
    std::ranges::stable_sort(kernels_, {},
                             [](const CallEvent& each) { return each.span.start_us; });
    for (; !kernels_.empty(); kernels_.pop_front()) {
      CallEvent& kernel = kernels_.front();
      const auto launch =
          std::ranges::lower_bound(launches_, kernel.thread, {}, &KernelLaunch::correlation);
      if (launch != launches_.end() && launch->correlation == kernel.thread) {
        kernel.kind = EventKind::launched_kernel;
        kernel.span = {launch->time_us, launch->time_us};
        kernel.thread = launch->thread;
      } else if (!launches_.empty() && kernel.thread < launches_.front().correlation) {
        trace_.left_out.add("kernels that were launched before the trace began", std::nullopt);
        continue;
      }
      keep(kernel, events_);
    }
  }

  static void keep(CallEvent& event, std::deque<CallEvent>& events) {
    constexpr std::size_t kEventsOfACall = 4;
    require_room_for_one_more(events.size() / kEventsOfACall);
    event.id = static_cast<std::uint32_t>(events.size());
    events.push_back(event);
  }

  const TraceSource* source_;
  Trace trace_;
  GroupTable groups_{trace_};
  std::deque<CallEvent> events_;
  std::deque<CallEvent> others_events_;
  std::deque<CallEvent> kernels_;
  std::deque<KernelLaunch> launches_;
  ActivityLog activity_;
  std::optional<std::uint64_t> process_;  // That of the first call.
  bool has_events_ = false;
};

}  // namespace

std::unique_ptr<JsonTraceReader> make_profiler_reader(const TraceSource& source) {
  return std::make_unique<ProfilerReader>(source);
}

}  // namespace collbench
