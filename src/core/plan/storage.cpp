#include "collbench/core/plan/storage.hpp"

#include <algorithm>

namespace collbench {

// An empty tensor still gets an address: libraries check their pointers.
Memory::Memory(const Allocator& allocator, std::uint64_t bytes)
    : memory_(nullptr, {&allocator, std::max<std::uint64_t>(bytes, 1)}) {
  memory_.reset(allocator.allocate(memory_.get_deleter().bytes));
}

Storage::Storage(const Plan& plan, const Memory& lasting, const Allocator& allocator,
                 const Timeline& timeline)
    : plan_(plan), allocator_(allocator), timeline_(timeline), starts_(plan.buffers.size()) {
  starts_.front() = lasting.bytes().data();
  per_repeat_.reserve(plan.buffers.size() - 1);
}

void Storage::allocate_per_repeat() {
  const auto range = timeline_.range(Phase::allocate);
  for (std::size_t buffer = 1; buffer < starts_.size(); ++buffer) {
    starts_[buffer] =
        per_repeat_.emplace_back(allocator_, plan_.buffers[buffer].bytes).bytes().data();
  }
}

}  // namespace collbench
