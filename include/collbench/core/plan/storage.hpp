#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/plan/plan.hpp"

namespace collbench {

// Host or device memory.
struct Allocator {
  std::function<void*(std::uint64_t bytes)> allocate;  // Throws OutOfMemory.
  std::function<void(void* memory, std::uint64_t bytes)> release;
};

// Owns one allocation. It must not outlive its allocator.
class Memory {
 public:
  Memory(const Allocator& allocator, std::uint64_t bytes);

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(memory_.get()), memory_.get_deleter().bytes};
  }

 private:
  struct Releaser {
    const Allocator* allocator;
    std::uint64_t bytes;

    void operator()(void* memory) const { allocator->release(memory, bytes); }
  };

  std::unique_ptr<void, Releaser> memory_;
};

// Turns a plan's addresses into pointers, and owns the buffers that are new in each repeat.
class Storage {
 public:
  Storage(const Plan& plan, const Memory& lasting, const Allocator& allocator,
          const Timeline& timeline);

  // Whether pointers differ from one repeat to the next.
  bool moves() const { return starts_.size() > 1; }
  void allocate_per_repeat();
  void release_per_repeat() { per_repeat_.clear(); }

  std::byte* at(Address address) const { return starts_[address.buffer] + address.offset; }
  std::span<std::byte* const> starts() const { return starts_; }

 private:
  const Plan& plan_;
  const Allocator& allocator_;
  const Timeline& timeline_;
  std::vector<std::byte*> starts_;
  std::vector<Memory> per_repeat_;
};

}  // namespace collbench
