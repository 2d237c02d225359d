#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "collbench/workload/collective.hpp"
#include "collbench/workload/dtype.hpp"

namespace collbench {

enum class Placement : std::uint8_t { in_place, out_of_place };
enum class Allocation : std::uint8_t { once, per_repeat };

std::string_view name_of(Placement placement);
std::string_view name_of(Allocation allocation);

// One collective on one tensor. The count is the one that NCCL would be given.
struct Operation {
  CollectiveId collective;
  DType dtype;
  std::uint64_t count;
};

// What the user asked to move, and where it lives. It says nothing of how to launch it.
struct Workload {
  std::vector<Operation> operations;
  Placement placement = Placement::in_place;
  Allocation allocation = Allocation::once;
};

std::vector<Operation> batch_of(CollectiveId collective, DType dtype,
                                const std::vector<std::uint64_t>& counts);

// The S of algbw = S / t. Throws InputError past kMaxLayoutBytes.
std::uint64_t message_bytes(const std::vector<Operation>& operations, int ranks);

// False when a launch overwrites its own input, so that each launch gives a new result.
bool is_repeatable(const Workload& workload);

}  // namespace collbench
