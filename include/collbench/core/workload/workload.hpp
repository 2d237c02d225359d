#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/core/workload/collective.hpp"
#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/reduction.hpp"

namespace collbench {

enum class Placement : std::uint8_t { in_place, out_of_place };
enum class Allocation : std::uint8_t { once, per_repeat };
enum class Registration : std::uint8_t { none, local, symmetric };

std::string_view name_of(Placement placement);
std::string_view name_of(Allocation allocation);
std::string_view name_of(Registration registration);

// The default. NCCL cannot run an exchange in place, and a case has one name on both back ends.
inline Placement usual_placement(CollectiveId id) {
  return describe(id).exchanges ? Placement::out_of_place : Placement::in_place;
}

// NCCL's kernels use their widest loads only on addresses that are multiples of this.
inline constexpr std::uint64_t kShardAlignment = 16;

// A rank's place in a group of the case's ranks, which it must be in. An empty group is all of
// them.
Member place_in(const std::vector<int>& group, Member in_case);

// One collective on one tensor.
struct Operation {
  CollectiveId collective;
  DType dtype;
  Reduction reduction = Reduction::sum;
  int root = 0;  // Counted within the group. For a send or a receive, the peer.
  TensorSize size;
  // The ranks that take part, in their order within the group, or null for all of the case's ranks.
  std::shared_ptr<const std::vector<int>> group;

  int group_size(int case_ranks) const {
    return group ? static_cast<int>(group->size()) : case_ranks;
  }
  Member place_of(Member in_case) const { return group ? place_in(*group, in_case) : in_case; }

  // These two take the rank's place within the group, not within the case.
  Role role(Member member) const { return {member.rank, member.ranks, root}; }
  Extents extents(Member member) const {
    return {describe(collective).input(role(member)), describe(collective).output(role(member))};
  }
  std::uint64_t bytes(Blocks blocks) const { return size.of(blocks) * info(dtype).bytes; }
  std::uint64_t whole_count(int ranks) const {
    return size.whole(describe(collective).blocks(group_size(ranks)).count);
  }
  std::uint64_t whole_bytes(int ranks) const { return whole_count(ranks) * info(dtype).bytes; }
  // The bytes that busbw counts. There are none in a group of one rank.
  double bus_bytes(int ranks) const;
  // From the start of a view to one of its blocks.
  std::uint64_t offset(Blocks view, std::uint64_t block) const {
    return bytes({view.first, block - view.first});
  }
};

// What the user asked to move, and where it lives. It says nothing of how to launch it.
struct Workload {
  std::vector<Operation> operations;
  Placement placement = Placement::in_place;
  Allocation allocation = Allocation::once;
  Registration registration = Registration::none;
  // Run in place even where that garbles the data, as nccl-tests does. Nothing can be checked.
  bool may_garble = false;
  // The type that the tensors travel in, if it is not their own. Both are floats.
  std::optional<DType> wire;
};

// What to run of a case. With --overlap, the communication and the compute also run alone.
struct Load {
  bool communicates = true;
  std::uint64_t compute_slices = 0;
};

// The operation once for each size.
std::vector<Operation> batch_of(const Operation& operation, const std::vector<TensorSize>& sizes);

// For a message, such as "allgather 1024 among ranks 0-1" or "send 8 to rank 3".
std::string short_text(const Operation& operation);

// The S of algbw = S / t. Throws InputError past kMaxLayoutBytes.
std::uint64_t message_bytes(const std::vector<Operation>& operations, int ranks);

// The operations with a shard whose bytes are no multiple of kShardAlignment.
std::uint64_t count_unaligned(const std::vector<Operation>& operations);

// False when a launch overwrites its own input, so that each launch gives a new result.
bool is_repeatable(const Workload& workload);

}  // namespace collbench
