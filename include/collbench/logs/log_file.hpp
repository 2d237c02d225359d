#pragma once

#include "collbench/logs/log_table.hpp"
#include "collbench/traces/trace_stream.hpp"

namespace collbench {

// Its tables, and the versions and tuning variables that it shows. Throws InputError with the cause
// alone.
BenchmarkLog read_log(TraceStream& stream);

}  // namespace collbench
