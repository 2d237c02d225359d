// The cells of one row of an nccl-tests table.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Time, algbw, busbw and #wrong. Newer versions can add more to each placement.
inline constexpr std::size_t kCellsOfATime = 4;

// Whether it can stand in those columns.
bool is_value(std::string_view cell);

// After the size, count and type, and any redop and root.
std::size_t first_time_cell(std::span<const std::string> cells, const LogTable& table);

// Throws InputError with the cause alone. A row that breaks off lacks some times.
LoggedRow parse_row(std::span<const std::string> cells, const LogTable& table,
                    std::size_t cells_for_placement);

}  // namespace collbench
