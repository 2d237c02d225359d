// Ranks that differ in their builds, settings or cases would hang, or report what not all of them
// ran. These checks are collective, and throw InputError on every rank.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// `refusal` is the error in this rank's command line, if it has one.
void require_same_request(const Request& request, const std::optional<std::string>& refusal,
                          const World& world);
void require_same_cases(const std::vector<Case>& cases, const Request& request, const World& world);

}  // namespace collbench
