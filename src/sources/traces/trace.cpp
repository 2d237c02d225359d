#include "collbench/sources/traces/trace.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

// The file is read once, so every format's reader is offered each top-level key.
Trace read_json_trace(InputStream& stream, const TraceSource& source) {
  const auto profiler = make_profiler_reader(source);
  const auto flight_recorder = make_flight_recorder_reader();
  const auto execution = make_execution_trace_reader();
  const std::array readers{profiler.get(), flight_recorder.get(), execution.get()};
  bool has_calls = false;
  read_json_items(stream, [&](std::string_view key) {
    has_calls = has_calls || key == "calls";
    JsonItemReader found;
    for (JsonTraceReader* const reader : readers) {
      found = found ? found : reader->reader_for(key);
    }
    return found;
  });
  for (JsonTraceReader* const reader : readers) {
    if (std::optional<Trace> trace = reader->finish()) {
      return std::move(*trace);
    }
  }
  if (!has_calls) {
    throw NotATrace(
        "its JSON has neither the traceEvents of a PyTorch profiler trace, the nodes of an "
        "execution trace, the entries of a flight recorder nor the calls of a step file; give one "
        "of those, or an NCCL debug log");
  }
  return {.format = TraceFormat::step_file};
}

// A log can look like JSON too: a launcher's prefix may start with a bracket, and a container's
// log has an object on each line.
bool is_json_trace(std::string_view start) {
  return starts_as_json(start) && start.find("NCCL INFO") == std::string_view::npos;
}

void refuse_other_kinds(std::string_view start) {
  require_content(start);
  if (is_pickle(start)) {
    throw InputError(
        "it is a pickle, which is not safe to load; export the flight recorder as JSON, with "
        "torch._C._distributed_c10d._dump_nccl_trace_json() (or _dump_fr_trace_json() on gloo), or "
        "convert a pickle that you trust: python -c \"import json, pickle, sys; "
        "json.dump(pickle.load(sys.stdin.buffer), sys.stdout, default=str)\" <DUMP >dump.json");
  }
  if (is_zip(start) || start.starts_with("BZh") || start.starts_with("\x28\xB5\x2F\xFD") ||
      start.starts_with("\xFD\x37zXZ") || start.starts_with("\x1F\x8B")) {
    throw InputError("it is compressed other than once with gzip; unpack it first");
  }
}

Trace read_by_content(const TraceSource& source, const std::function<void()>& on_progress) {
  InputStream stream(source.path, on_progress);
  refuse_other_kinds(stream.start());
  if (!is_json_trace(stream.start())) {
    return read_nccl_log(stream, source.process);
  }
  if (!source.process.empty()) {
    throw InputError("it is JSON, and --trace-process is for NCCL logs; drop that");
  }
  return read_json_trace(stream, source);
}

void keep_step(Trace& trace, int step) {
  if (trace.steps.empty()) {
    throw InputError("it is {} that marks no ProfilerStep; drop --step", text_of(trace.format));
  }
  if (!trace.steps.contains(step)) {
    throw InputError("it has no ProfilerStep#{}; give --step a number from {} to {}", step,
                     trace.steps.begin()->first, trace.steps.rbegin()->first);
  }
  std::erase_if(trace.steps, [&](const auto& each) { return each.first != step; });
  std::erase_if(trace.calls, [&](const TracedCall& call) { return call.step != step; });
}

}  // namespace

std::string_view text_of(TraceFormat format) {
  constexpr std::array kTexts{"a PyTorch profiler trace", "a flight recorder's dump",
                              "a PyTorch execution trace", "an NCCL debug log", "a step file"};
  return kTexts.at(static_cast<std::size_t>(format));
}

void TracedCall::add_time(Span more) {
  more = is_timed ? more.widened_to(span()) : more;
  start_us = more.start_us;
  duration_us = static_cast<float>(more.length());
  is_timed = true;
}

std::optional<Span> Trace::span_of_steps() const {
  if (steps.empty()) {
    return std::nullopt;
  }
  return Span{steps.begin()->second.start_us, steps.rbegin()->second.end_us};
}

std::optional<double> Trace::bytes_of(const TracedCall& call) const {
  if (call.is_barrier || !call.has_count || !call.dtype) {
    return call.is_barrier ? std::optional(0.0) : std::nullopt;
  }
  const Collective& collective = describe(call.collective);
  const int blocks = collective.sharded && !collective.takes_matrix ? group_of(call).size : 1;
  return static_cast<double>(call.count) * info(*call.dtype).bytes * std::max(blocks, 1);
}

std::optional<int> Trace::peer_of(const TracedCall& call) const {
  const TracedGroup& group = group_of(call);
  if (call.root < 0 || (group.size > 0 && call.root >= group.size)) {
    return std::nullopt;
  }
  return call.root < std::ssize(group.ranks) ? group.ranks[static_cast<std::size_t>(call.root)]
                                             : call.root;
}

Trace read_trace(const TraceSource& source, const std::function<void()>& on_progress) {
  Trace trace = read_by_content(source, on_progress);
  trace.path = source.path;
  if (source.step) {
    keep_step(trace, *source.step);
  }
  if (trace.calls.empty() && trace.format != TraceFormat::step_file) {
    const std::vector<std::string> left_out = trace.left_out.notes(0);
    throw InputError("it is {} with no collective{}{}{:.500}; trace a distributed training step",
                     text_of(trace.format), source.step ? " in that step" : "",
                     left_out.empty() ? "" : ": ", joined(left_out, "; "));
  }
  return trace;
}

bool starts_as_timed_trace(std::string_view start) {
  const auto has = [&](std::string_view key) { return start.find(key) != start.npos; };
  return starts_as_json(start) && (has(R"("traceEvents")") || has(R"("profiling_name")"));
}

std::string trace_name_of(const std::string& path) {
  // A folder's path may end in a slash.
  std::string name =
      std::filesystem::path(path.substr(0, path.find_last_not_of('/') + 1)).filename().string();
  for (const std::string_view ending : {".gz", ".json", ".log", ".txt", ".trace", ".pt"}) {
    name.resize(name.size() - (name.ends_with(ending) ? ending.size() : 0));
  }
  return as_name_part(name, "trace");
}

}  // namespace collbench
