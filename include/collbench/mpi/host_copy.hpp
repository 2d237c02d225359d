#pragma once

#include "collbench/plan/plan.hpp"
#include "collbench/plan/storage.hpp"

namespace collbench {

void copy_on_host(const Copy& copy, const Storage& storage);

}  // namespace collbench
