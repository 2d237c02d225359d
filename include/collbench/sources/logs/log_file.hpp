#pragma once

#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Reads the text of nccl-tests or OSU, or the JSON of nccl-tests' -J. It gives the
// tables, and the versions and tuning variables that it shows. Throws InputError with the cause
// alone.
BenchmarkLog read_log(InputStream& stream);

// The first test in those lines that collbench reads, even one that died before its first row. It
// stops at that row.
std::optional<LogTable> first_supported_table(InputStream& stream, std::size_t most_lines);

}  // namespace collbench
