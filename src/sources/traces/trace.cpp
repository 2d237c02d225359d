#include "collbench/sources/traces/trace.hpp"

#include <fmt/format.h>

#include <array>
#include <filesystem>

#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/formats.hpp"

namespace collbench {
namespace {

// The file is read once, so every format's reader is offered each top-level key.
Trace read_json_trace(InputStream& stream) {
  const auto profiler = make_profiler_reader();
  const auto flight_recorder = make_flight_recorder_reader();
  const std::array readers{profiler.get(), flight_recorder.get()};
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
    throw InputError(
        "its JSON has neither the traceEvents of a PyTorch profiler trace, the entries of a flight "
        "recorder nor the calls of a step file; give one of those, or an NCCL debug log");
  }
  return {.kind = "a step file", .is_step_file = true};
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
  return read_json_trace(stream);
}

}  // namespace

void LeftOut::add(const std::string& reason, std::uint64_t count) {
  constexpr std::size_t kMostReasons = 12;
  const bool has_room = counts_.size() < kMostReasons || counts_.contains(reason);
  counts_[has_room ? reason : "for other reasons"] += count;
}

std::vector<std::string> LeftOut::notes() const {
  return mapped(counts_, [](const auto& entry) {
    return fmt::format("left out {}: {}", entry.second, entry.first);
  });
}

Trace read_trace(const TraceSource& source, const std::function<void()>& on_progress) {
  return naming_file(source.path, [&] {
    Trace trace = read_by_content(source, on_progress);
    if (trace.is_step_file) {
      return trace;
    }
    const std::vector<std::string> left_out = trace.left_out.notes();
    if (trace.operations.empty()) {
      throw InputError(
          "it is {} with no collective to replay{}{:.500}; trace a distributed training step",
          trace.kind, left_out.empty() ? "" : ": ", joined(left_out, "; "));
    }
    append(trace.notes, left_out);
    trace.notes.insert(trace.notes.begin(),
                       fmt::format("{} is {} with {}", quote(source.path), trace.kind,
                                   count_of(trace.operations.size(), "collective")));
    return trace;
  });
}

std::string trace_name_of(const std::string& path) {
  std::string name = std::filesystem::path(path).filename().string();
  for (const std::string_view ending : {".gz", ".json", ".log", ".txt", ".trace", ".pt"}) {
    name.resize(name.size() - (name.ends_with(ending) ? ending.size() : 0));
  }
  return as_name_part(name, "trace");
}

}  // namespace collbench
