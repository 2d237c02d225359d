// What nccl-tests' text and JSON share: the test's name, and the cells of a row.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Time, algbw, busbw and #wrong. Newer versions can add more to each placement.
inline constexpr std::size_t kCellsOfATime = 4;

// The collective whose test the line names, if it names just one.
std::optional<CollectiveId> program_in(const LogLine& line);

// Whether it can stand in those columns.
bool is_value(std::string_view cell);

// After the size, count and type, and any redop and root.
std::size_t first_time_cell(std::span<const std::string> cells, const LogTable& table);

// Throws InputError with the cause alone. A row that breaks off lacks some times.
LoggedRow parse_row(std::span<const std::string> cells, const LogTable& table,
                    std::size_t cells_for_placement);

}  // namespace collbench
