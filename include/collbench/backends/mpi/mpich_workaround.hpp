#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "collbench/core/plan/plan.hpp"

namespace collbench {

// Before 4.2, MPICH's blocking reduce can crash unless the root is rank 0.
bool is_unsafe_to_block(const Operation& operation);

// In place, its reduce-scatter moves a large result to the front with a copy that must not overlap.
// That fails where a shard is larger than all those before it together.
bool aborts_in_place(const Operation& reduce_scatter);

// Before 4.3, none of its algorithms copies the data of a persistent gather on one rank.
bool cannot_be_replayed(const Call& call);

// The first release that can run the operation without overflowing an int, if this one cannot.
std::optional<std::string_view> release_without_overflow(const Operation& operation, int ranks,
                                                         bool blocking);

// Below this size the time that it takes to choose would show in the latency.
inline constexpr std::uint64_t kLongReductionBytes = 512U << 10U;

// With an operation of ours, MPICH sends and reduces the whole tensor in each of log2(n) steps.
// With one of its own it divides the tensor among the ranks.
inline bool is_long_small_float_allreduce(const Operation& operation) {
  const DTypeInfo& type = info(operation.dtype);
  return operation.collective == CollectiveId::allreduce &&
         operation.size.largest() * type.bytes >= kLongReductionBytes && type.is_float() &&
         type.bytes <= 2;
}

// While this is alive, MPICH uses another algorithm for the operation where its own choice is that
// slow one, or delivers the right data only the first time that a persistent request is started. It
// does nothing with other libraries, or if the user has chosen an algorithm.
class ChosenAlgorithm {
 public:
  ChosenAlgorithm(const Operation& operation, int ranks);
  ChosenAlgorithm(const ChosenAlgorithm&) = delete;
  ChosenAlgorithm& operator=(const ChosenAlgorithm&) = delete;
  ~ChosenAlgorithm();

 private:
  struct Change {
    const char* setting = nullptr;
    int algorithm = 0;
  };

  bool choose(const char* setting, int algorithm);

  std::array<Change, 2> changes_;
  std::size_t changed_ = 0;
};

}  // namespace collbench
