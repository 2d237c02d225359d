#pragma once

#include "collbench/core/plan/plan.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {

void copy_on_host(const Copy& copy, const Storage& storage);

}  // namespace collbench
