// A reader for each format of trace. Their errors give the cause but not the file's name.
#pragma once

#include <memory>
#include <string_view>

#include "collbench/sources/files/json_items.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

class JsonTraceReader {
 public:
  virtual ~JsonTraceReader() = default;

  // A reader for the items under this top-level key, or an empty one if the format has no such key.
  virtual JsonItemReader reader_for(std::string_view key) = 0;
  // Returns nothing if the file turned out not to be in this format.
  virtual std::optional<Trace> finish() = 0;
};

std::unique_ptr<JsonTraceReader> make_profiler_reader(const TraceSource& source);
std::unique_ptr<JsonTraceReader> make_execution_trace_reader();
std::unique_ptr<JsonTraceReader> make_flight_recorder_reader();

Trace read_nccl_log(InputStream& stream, std::string_view process);

}  // namespace collbench
