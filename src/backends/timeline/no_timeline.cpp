// For builds without NVTX's headers.

#include "collbench/backends/timeline/timeline.hpp"

namespace collbench {

struct Timeline::Domain {};

bool Timeline::has_nvtx() {
  return false;
}

Timeline::Timeline(int /*rank*/) {}

Timeline::~Timeline() = default;

Timeline::Range Timeline::range(Phase /*phase*/, std::optional<std::uint64_t> /*payload*/) const {
  return Range(*this);
}

Timeline::Range Timeline::case_range(const std::string& /*name*/, std::uint64_t /*bytes*/) const {
  return Range(*this);
}

void Timeline::mark(const std::string& /*text*/) const {}

void Timeline::close_range() const {}

}  // namespace collbench
