#pragma once

#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Its tables, and the versions and tuning variables that it shows. Throws InputError with the cause
// alone.
BenchmarkLog read_log(InputStream& stream);

}  // namespace collbench
