#pragma once

#include <cstddef>
#include <cstdint>

#include "collbench/core/plan/backend.hpp"
#include "collbench/core/workload/pattern.hpp"

namespace collbench {

void fill_on_host(std::byte* data, std::uint64_t count, const Pattern& pattern);

// The mismatch's region is left at 0.
CheckResult check_on_host(const std::byte* data, std::uint64_t count, const Pattern& pattern);

}  // namespace collbench
