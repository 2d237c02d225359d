// The text of a result file. Only this module includes it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "collbench/results/json_parts.hpp"
#include "collbench/results/rows.hpp"

namespace collbench {

ResultNode benchmarks_of(const std::vector<Row>& rows, std::size_t repetitions);

std::string on_one_line(const ResultNode& value);

// Like dump(2), but a list of numbers stays on one line: a case can have a million samples.
void write_node(std::string& out, const ResultNode& value, std::size_t indent);

}  // namespace collbench
