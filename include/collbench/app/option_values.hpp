#pragma once

// Strict readers for the values of options. Each throws InputError with what would be valid.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/app/options.hpp"

namespace collbench {

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most);

BackendChoice read_backend(std::string_view text);
Format read_format(std::string_view text);
Allocation read_allocation(std::string_view text);
void read_reduction(std::string_view text);
std::string read_file_name(const std::string& text);

// Each takes a comma list, or `all` (`both` for placements). A repeated item counts once.
std::vector<DType> read_dtypes(std::string_view list);
std::vector<Strategy> read_strategies(std::string_view list);
std::vector<Placement> read_placements(std::string_view list);

// Seconds as `0.5` or `0.5s`, or a number of repeats as `100x`.
void read_min_time(std::string_view text, Schedule& schedule);

// `KEY=VALUE,...`.
KeyValues read_context(std::string_view list);

}  // namespace collbench
