#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "collbench/plan/plan.hpp"
#include "collbench/timeline/timeline.hpp"

namespace collbench {

// Host or device memory.
struct Allocator {
  std::function<void*(std::uint64_t bytes)> allocate;  // Throws OutOfMemory.
  std::function<void(void* memory, std::uint64_t bytes)> release;
};

// Owns a plan's buffers and turns its addresses into pointers.
class Storage {
 public:
  // Allocates the buffers that last for the whole case.
  Storage(const Plan& plan, Allocator allocator, const Timeline& timeline);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  // Those buffers, for the back end to touch.
  const std::vector<std::span<std::byte>>& lasting() const { return lasting_; }

  void allocate_per_repeat();
  void release_per_repeat();

  std::byte* at(Address address) const {
    return static_cast<std::byte*>(memory_[address.buffer].get()) + address.offset;
  }

 private:
  struct Releaser {
    const Allocator* allocator;
    std::uint64_t bytes;

    void operator()(void* memory) const { allocator->release(memory, bytes); }
  };

  void allocate(std::size_t buffer);

  Allocator allocator_;
  const Timeline& timeline_;
  std::vector<std::unique_ptr<void, Releaser>> memory_;
  std::vector<std::span<std::byte>> lasting_;
  std::vector<std::size_t> per_repeat_;
};

}  // namespace collbench
