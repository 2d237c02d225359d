#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "collbench/core/plan/backend.hpp"

namespace collbench {

// What a rank outside the groups runs, so that it keeps step in the one measurement loop.
class IdleExecutable final : public Executable {
 public:
  void construct() override {}
  void fill(std::span<const Region> /*regions*/) override {}
  CheckResult check(std::span<const Region> /*regions*/) override { return {}; }
  void reset() override {}
  void launch(std::uint64_t /*batches*/) override {}
  Timing wait() override { return {}; }
  std::vector<double> mark_times() const override { return {}; }
  void run_part(std::size_t /*part*/) override {}
  CopyTiming time_copies() override { return {}; }
};

class IdleArena final : public Arena {
 public:
  std::unique_ptr<Executable> prepare(const Plan& /*plan*/) override {
    return std::make_unique<IdleExecutable>();
  }
};

}  // namespace collbench
