#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>

#include "collbench/plan/strategy.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

struct Case {
  CaseId id;
  Strategy strategy;
};

inline Workload workload_of(const Case& spec) {
  const CaseId& id = spec.id;
  return {batch_of(id.collective, id.dtype, id.layout->counts), id.placement, id.allocation};
}

// How often each case is launched.
struct Schedule {
  std::uint64_t warmups = 5;
  std::optional<std::uint64_t> repeats;  // Adaptive if empty.
  double min_time_seconds = 0.1;
  std::uint64_t checks = 1;  // Validated launches before the timed repeats, and as many after.
  bool profile = false;
};

// Ends one case. It is thrown on every rank at once, so the next case can still run.
class CaseFailure : public std::runtime_error {
 public:
  explicit CaseFailure(const std::string& reason, std::uint64_t wrong = 0)
      : std::runtime_error(reason), wrong_(wrong) {}

  std::uint64_t wrong() const { return wrong_; }

 private:
  std::uint64_t wrong_;
};

}  // namespace collbench
