// The fields of `collbench.check` in a result file, which are also all that `collbench check
// --format json` prints.
#pragma once

#include "collbench/base/json_field.hpp"
#include "collbench/results/check.hpp"
#include "collbench/results/json_writer.hpp"

namespace collbench {

void write_check(JsonWriter& json, const ClusterCheck& check);

// Throws InputError.
ClusterCheck read_check(const JsonField& field);

}  // namespace collbench
