#pragma once

#include <memory>
#include <optional>

#include "collbench/core/measure/runner.hpp"

namespace collbench {

// Disjoint groups that are measured at the same time, on communicators of their own. All calls are
// collective over the world, and as with a Runner, an exception must not unwind it.
class SideBySide {
 public:
  SideBySide(const World& world, const Partition& partition) : group_(world, partition) {}

  void connect(const Backend& model, const Timeline& timeline, Runner::Observer observer = {}) {
    backend_ = model.for_group(group_);
    runner_.emplace(*backend_, group_, timeline, std::move(observer));
  }

  const Group& group() const { return group_; }
  Runner& runner() { return runner_.value(); }

 private:
  Group group_;
  std::unique_ptr<Backend> backend_;
  std::optional<Runner> runner_;
};

}  // namespace collbench
