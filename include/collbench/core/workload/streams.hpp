// A rank's streams are numbered from 0. The compute has one of its own.
#pragma once

#include <cstddef>
#include <cstdint>

namespace collbench {

inline constexpr std::size_t kComputeStream = SIZE_MAX;

// Holds back one stream's later work until all that the other was given so far is done.
struct StreamWait {
  std::size_t waiter = 0;
  std::size_t awaited = 0;
};

}  // namespace collbench
