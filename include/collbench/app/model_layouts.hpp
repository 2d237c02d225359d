// --model in a collective's program, and what bench_step shares of that.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "collbench/app/option_table.hpp"

namespace collbench {

// The type and the buckets wait for the model, or stay empty for the framework's own.
void leave_to_the_model(ParsedOptions& parsed, bool takes_buckets);
void settle_model(ParsedOptions& parsed);

using BucketCap = std::optional<std::uint64_t>;  // Empty for the framework's default.
std::vector<BucketCap> caps_given(const Options& options);

// Each distinct unit of the model.
std::vector<Layout> model_layouts(const Options& options, DType dtype, int ranks);

}  // namespace collbench
