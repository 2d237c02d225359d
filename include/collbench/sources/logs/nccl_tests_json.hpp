// The file that nccl-tests writes with -J.
#pragma once

#include <string_view>

#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// What a result's `imported_from` says of such a file.
inline constexpr std::string_view kNcclTestsJson = "nccl-tests JSON";

// Takes the first bytes of a file.
bool is_nccl_tests_json(std::string_view start);

// It has one table. Throws InputError with the cause alone.
BenchmarkLog read_nccl_tests_json(InputStream& stream);

}  // namespace collbench
