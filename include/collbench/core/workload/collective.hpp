#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "collbench/core/workload/tensor_size.hpp"

namespace collbench {

enum class CollectiveId : std::uint8_t {
  allgather,
  allreduce,
  reducescatter,
  broadcast,
  reduce,
  alltoall,
  gather,
  scatter,
  sendrecv,
  alltoallv,
  send,
  recv,
};

// A rank's place among those that take part.
struct Member {
  int rank = 0;
  int ranks = 1;

  // Its neighbours in a ring.
  int next() const { return (rank + 1) % ranks; }
  int previous() const { return (rank + ranks - 1) % ranks; }
};

// A rank's place in one operation.
struct Role {
  int rank = 0;
  int ranks = 1;
  int root = 0;  // For a send or a receive, the peer.
};

// The blocks of a tensor that one rank gives and gets. In place, both are views into the tensor.
struct Extents {
  Blocks input;
  Blocks output;
};

inline constexpr int kEveryRank = -1;

// A block of one rank's input, or with kEveryRank the reduction of that block over all ranks.
struct Source {
  int rank = 0;
  std::uint64_t block = 0;
};

// All that the planner, the validator and the reports know about a collective.
struct Collective {
  CollectiveId id;
  std::string_view name;
  std::string_view nccl_tests_name;
  bool reduces = false;
  bool rooted = false;
  bool sharded = false;       // A tensor has a block for each rank, and not just one.
  bool takes_uneven = false;  // Those blocks may differ in size.
  bool exchanges = false;     // In place, a block would be overwritten while it is being sent.
  bool takes_matrix = false;  // Each pair of ranks may have its own count; see TensorSize::matrix.
  bool has_peer = false;      // Only this rank and its peer take part.
  Blocks (*input)(Role role);
  Blocks (*output)(Role role);
  Source (*source)(Role role, std::uint64_t output_block);
  double (*bus_factor)(int ranks);

  // The whole tensor, which is what counts towards `bytes`.
  Blocks blocks(int ranks) const { return {0, sharded ? static_cast<std::uint64_t>(ranks) : 1}; }
};

// The collectives that have a program of their own: all but send and recv.
std::span<const Collective> collectives();
std::span<const Collective> calls_of_a_step();  // The same, with send and recv.
const Collective& describe(CollectiveId id);

}  // namespace collbench
