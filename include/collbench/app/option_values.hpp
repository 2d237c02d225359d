#pragma once

// Strict readers for the benchmarks' options. Each throws InputError with what would be valid.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/sources/options/values.hpp"

namespace collbench {

BackendChoice read_backend(std::string_view text);
Format read_format(std::string_view text);
Allocation read_allocation(std::string_view text);
Registration read_registration(std::string_view text);
TimingMethod read_timing(std::string_view text);
void read_compat(std::string_view text);

std::vector<std::uint64_t> read_byte_list(std::string_view list);
DType read_wire_dtype(std::string_view text);
double read_bandwidth(std::string_view text);

// A comma list, in its order.
std::vector<int> read_numbers(std::string_view list);

// Each takes a comma list, or `all` (`both` for placements). A repeated item counts once.
Selection<DType> read_dtypes(std::string_view list);
Selection<Reduction> read_reductions(std::string_view list);
Selection<int> read_roots(std::string_view list);
Selection<Placement> read_placements(std::string_view list);
Selection<Strategy> read_strategies(std::string_view list);

// Microseconds, or 0 for no text.
std::uint64_t read_compute_time(std::string_view text);

// Seconds as `0.5` or `0.5s`, or a number of repeats as `100x`.
void read_min_time(std::string_view text, Schedule& schedule);

// `KEY=VALUE,...`.
KeyValues read_context(std::string_view list);

}  // namespace collbench
