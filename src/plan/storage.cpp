#include "collbench/plan/storage.hpp"

#include <algorithm>

namespace collbench {

Storage::Storage(const Plan& plan, Allocator allocator, const Timeline& timeline)
    : allocator_(std::move(allocator)), timeline_(timeline) {
  memory_.reserve(plan.buffers.size());
  for (std::size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
    // An empty tensor still gets an address: libraries check their pointers.
    const std::uint64_t bytes = std::max<std::uint64_t>(plan.buffers[buffer].bytes, 1);
    memory_.emplace_back(nullptr, Releaser{&allocator_, bytes});
    if (plan.buffers[buffer].allocation == Allocation::per_repeat) {
      per_repeat_.push_back(buffer);
    } else {
      allocate(buffer);
      lasting_.emplace_back(at({buffer, 0}), bytes);
    }
  }
}

void Storage::allocate_per_repeat() {
  if (per_repeat_.empty()) {
    return;
  }
  const auto range = timeline_.range(Phase::allocate);
  for (const std::size_t buffer : per_repeat_) {
    allocate(buffer);
  }
}

void Storage::release_per_repeat() {
  for (const std::size_t buffer : per_repeat_) {
    memory_[buffer].reset();
  }
}

void Storage::allocate(std::size_t buffer) {
  auto& memory = memory_[buffer];
  memory.reset(allocator_.allocate(memory.get_deleter().bytes));
}

}  // namespace collbench
