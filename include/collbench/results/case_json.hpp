// The two places that a case has in a result file.
#pragma once

#include "collbench/results/json_writer.hpp"
#include "collbench/results/rows.hpp"

namespace collbench {

// The fields of an object in `benchmarks`, and of one in `collbench.cases`.
void write_row(JsonWriter& json, const Row& row, const Run& run);
void write_case(JsonWriter& json, const CaseRecord& record, const Run& run);

void write_warnings(JsonWriter& json, const std::vector<Warning>& warnings);

}  // namespace collbench
