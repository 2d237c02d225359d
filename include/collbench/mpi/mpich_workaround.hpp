#pragma once

#include <optional>
#include <string_view>

#include "collbench/plan/plan.hpp"

namespace collbench {

// Before 4.2, MPICH's blocking reduce can crash unless the root is rank 0.
bool is_unsafe_to_block(const Operation& operation);

// In place, its reduce-scatter moves a large result to the front with a copy that must not overlap.
// That fails where a shard is larger than all those before it together.
bool aborts_in_place(const Operation& reduce_scatter);

// Before 4.3, none of its algorithms copies the data of a persistent gather on one rank.
bool cannot_be_replayed(const Call& call, int ranks);

// The first release that can run the operation without overflowing an int, if this one cannot.
std::optional<std::string_view> release_without_overflow(const Operation& operation, int ranks,
                                                         bool blocking);

// Some of MPICH's algorithms deliver the right data only the first time that a persistent request
// is started. While this is alive, MPICH builds the operation's request with another one. It does
// nothing with other libraries, or if the user has chosen an algorithm.
class ReplayableAlgorithm {
 public:
  ReplayableAlgorithm(const Operation& operation, int ranks);
  ReplayableAlgorithm(const ReplayableAlgorithm&) = delete;
  ReplayableAlgorithm& operator=(const ReplayableAlgorithm&) = delete;
  ~ReplayableAlgorithm();

 private:
  void choose(const char* setting, int algorithm);

  const char* changed_setting_ = nullptr;
  int algorithm_ = 0;
};

}  // namespace collbench
