#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "collbench/core/plan/plan.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

struct Case {
  CaseId id;
  Strategy strategy;
  // The same for all the cases that one `all` or `both` stands for.
  std::size_t request = 0;
  std::optional<std::string> skip_reason;
  std::size_t number = 0;  // Its place in the run's list.
  // The same for the cases that differ only in how they are launched.
  std::size_t comparison = 0;
  bool is_reference = false;  // Shown beside the candidates of a search, but never its pick.
  bool may_garble = false;    // As in a Workload.
  std::vector<Operation> operations;  // For links, in place of one for each size of the layout.
  Load load;
};

// Empty for a step, whose batches each have one.
Workload workload_of(const Case& spec);

// The workload is the case's own.
Plan plan_of(const Case& spec, const Workload& workload, Member member, BufferRules rules);

// How often each case is launched.
struct Schedule {
  std::uint64_t warmups = 5;
  std::optional<std::uint64_t> repeats;  // Adaptive if empty.
  std::uint64_t fewest_repeats = 10;     // When adaptive.
  double min_time_seconds = 0.1;
  std::uint64_t checks = 1;  // Validated launches before the timed repeats, and as many after.
  bool profile = false;
  bool per_rank = false;
};

// Ends one case. It is thrown on every rank at once, so the next case can still run.
class CaseFailure : public std::runtime_error {
 public:
  explicit CaseFailure(Failure failure)
      : std::runtime_error(failure.reason), failure_(std::move(failure)) {}

  const Failure& failure() const { return failure_; }

 private:
  Failure failure_;
};

}  // namespace collbench
