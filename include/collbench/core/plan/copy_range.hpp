#pragma once

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/plan.hpp"

namespace collbench {

// Runs `work` inside the copy's NVTX range, if it has one.
template <typename Work>
void in_range_of(const Copy& copy, const Timeline& timeline, Work work) {
  if (copy.kind == CopyKind::placement) {
    return work();
  }
  const auto range = timeline.range(copy.kind == CopyKind::pack ? Phase::pack : Phase::unpack);
  work();
}

}  // namespace collbench
