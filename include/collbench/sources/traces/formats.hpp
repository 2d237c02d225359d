// A reader for each format. They throw InputError with the cause alone.
#pragma once

#include <memory>
#include <string_view>

#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/files/json_scan.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

class JsonTraceReader : public JsonListener {
 public:
  // Whether the file is in this reader's format.
  virtual bool has_found_its_list() const = 0;
  virtual Trace finish() = 0;
};

std::unique_ptr<JsonTraceReader> make_profiler_reader();
std::unique_ptr<JsonTraceReader> make_flight_recorder_reader();

Trace read_nccl_log(InputStream& stream, std::string_view process);

}  // namespace collbench
