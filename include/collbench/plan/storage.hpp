#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "collbench/plan/plan.hpp"
#include "collbench/timeline/timeline.hpp"

namespace collbench {

// Host or device memory.
struct Allocator {
  void* (*allocate)(std::uint64_t bytes);  // Throws OutOfMemory.
  void (*release)(void* memory, std::uint64_t bytes);
};

// Owns a plan's buffers and turns its addresses into pointers.
class Storage {
 public:
  // Allocates the buffers that last for the whole case.
  Storage(const Plan& plan, Allocator allocator, const Timeline& timeline);

  // Those buffers, for the back end to touch.
  const std::vector<std::span<std::byte>>& lasting() const { return lasting_; }

  void allocate_per_repeat();
  void release_per_repeat();

  std::byte* at(Address address) const {
    return static_cast<std::byte*>(memory_[address.buffer].get()) + address.offset;
  }

 private:
  struct Releaser {
    void (*release)(void* memory, std::uint64_t bytes);
    std::uint64_t bytes;

    void operator()(void* memory) const { release(memory, bytes); }
  };

  void allocate(std::size_t buffer);

  Allocator allocator_;
  const Timeline& timeline_;
  std::vector<std::unique_ptr<void, Releaser>> memory_;
  std::vector<std::span<std::byte>> lasting_;
  std::vector<std::size_t> per_repeat_;
};

}  // namespace collbench
