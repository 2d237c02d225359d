// Strict readers for the benchmarks' options. Each throws InputError with what would be valid.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {

DType read_wire_dtype(std::string_view text);

// Each takes a comma list. Except among devices, an item that is repeated counts once.
std::vector<int> read_devices(std::string_view list);
std::vector<std::uint64_t> read_byte_list(std::string_view list);
Selection<DType> read_dtypes(std::string_view list);
Selection<Reduction> read_reductions(std::string_view list);
Selection<int> read_roots(std::string_view list);
Selection<Placement> read_placements(std::string_view list);
Selection<Strategy> read_strategies(std::string_view list);
// These three read `auto` as an empty value. The back end checks the names of algorithms.
Selection<std::string> read_algorithms(std::string_view list);
Selection<std::string> read_protocols(std::string_view list);
Selection<std::string> read_ctas(std::string_view list);

// Microseconds, or 0 if the text is empty.
std::uint64_t read_compute_time(std::string_view text);

// The seconds in `90`, `90s`, `10m` or `1.5h`.
double read_duration(std::string_view text);

// Seconds as `0.5` or `0.5s`, or a number of repeats as `100x`.
void read_min_time(const std::string& text, Schedule& schedule);

// `KEY=VALUE,...`.
KeyValues read_context(std::string_view list);

}  // namespace collbench
