#include "collbench/backends/mpi/mpich_workaround.hpp"

#include <bit>
#include <climits>
#include <cstdio>

#include "collbench/backends/mpi/control_variable.hpp"
#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {
namespace {

// MPICH's own thresholds, and its numbers for the algorithms.
constexpr std::uint64_t kDoublingBelowBytes = 524'288;
constexpr std::uint64_t kBruckBelowBytes = 81'920;
constexpr std::uint64_t kPairwiseFromBytes = 524'288;
constexpr int kAutomatic = 0;
constexpr int kAllgatherRing = 2;
constexpr int kAllgatherBruck = 3;
constexpr int kRootedTree = 3;
constexpr int kAllreduceAsNonblocking = 1;
constexpr int kAllreduceScatterThenGather = 10;

using Version = std::array<int, 3>;
constexpr Version kNotYetFixed{1000, 0, 0};

// Asked at run time, because MPICH's releases can stand in for each other.
bool is_mpich_before(Version fixed) {
  static const Version version = [] {
    int major = 0;
    int minor = 0;
    int patch = 0;
    std::sscanf(mpi_library_version().c_str(), "MPICH %d.%d.%d", &major, &minor, &patch);
    return Version{major, minor, patch};
  }();
  return version.front() > 0 && version < fixed;
}

// Returns whether the setting was `from`, and is now `to`.
bool switch_algorithm(const char* name, int from, int to) {
  const ControlVariable setting(name);
  if (setting.read() != from) {
    return false;
  }
  setting.write(to);
  return true;
}

}  // namespace

bool is_unsafe_to_block(const Operation& operation) {
  return operation.collective == CollectiveId::reduce && operation.root != 0 &&
         is_mpich_before({4, 2, 0});
}

bool aborts_in_place(const Operation& reduce_scatter) {
  const TensorSize& size = reduce_scatter.size;
  bool overlaps = false;
  for (std::uint64_t block = 1; block < size.shard_count(); ++block) {
    overlaps = overlaps || size.of(block) > size.start(block);
  }
  return overlaps && reduce_scatter.bytes({0, size.shard_count()}) >= kPairwiseFromBytes &&
         is_mpich_before(kNotYetFixed);
}

bool cannot_be_replayed(const Call& call) {
  return call.operation.collective == CollectiveId::gather && call.member.ranks == 1 &&
         !call.in_place && is_mpich_before({4, 3, 0});
}

std::optional<std::string_view> release_without_overflow(const Operation& operation, int ranks,
                                                         bool blocking) {
  const CollectiveId collective = operation.collective;
  if (operation.size.is_uneven() && collective != CollectiveId::alltoallv &&
      operation.whole_count(ranks) > INT_MAX && is_mpich_before({5, 0, 0})) {
    return "5.0";
  }
  if (!blocking && (collective == CollectiveId::broadcast || collective == CollectiveId::scatter) &&
      operation.whole_bytes(ranks) > INT_MAX && is_mpich_before({4, 1, 0})) {
    return "4.1";
  }
  return std::nullopt;
}

ChosenAlgorithm::ChosenAlgorithm(const Operation& operation, int ranks) {
  const CollectiveId collective = operation.collective;
  if (collective == CollectiveId::allgather && !operation.size.is_uneven() &&
      is_mpich_before({4, 1, 1})) {
    // Recursive doubling keeps a running count. On two ranks a ring makes the very same exchange.
    const std::uint64_t bytes = message_bytes({operation}, ranks);
    if (std::has_single_bit(static_cast<unsigned>(ranks)) && bytes < kDoublingBelowBytes) {
      choose("MPIR_CVAR_IALLGATHER_INTRA_ALGORITHM",
             ranks > 2 && bytes < kBruckBelowBytes ? kAllgatherBruck : kAllgatherRing);
    }
  } else if (collective == CollectiveId::gather && is_mpich_before({4, 3, 0})) {
    // The binomial algorithm copies a rank's own part when the request is made.
    choose("MPIR_CVAR_IGATHER_INTRA_ALGORITHM", kRootedTree);
  } else if (collective == CollectiveId::scatter && is_mpich_before({5, 0, 0})) {
    // The binomial algorithm keeps a running count.
    choose("MPIR_CVAR_ISCATTER_INTRA_ALGORITHM", kRootedTree);
  } else if (is_long_small_float_allreduce(operation) && operation.whole_bytes(ranks) <= INT_MAX &&
             !is_mpich_before({4, 0, 0}) && is_mpich_before({5, 1, 0})) {
    // Only the non-blocking form of that algorithm takes a user's operation.
    if (choose("MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM", kAllreduceScatterThenGather)) {
      choose("MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM", kAllreduceAsNonblocking);
    }
  }
}

bool ChosenAlgorithm::choose(const char* setting, int algorithm) {
  const bool switched = switch_algorithm(setting, kAutomatic, algorithm);
  if (switched) {
    changes_.at(changed_++) = {setting, algorithm};
  }
  return switched;
}

ChosenAlgorithm::~ChosenAlgorithm() {
  for (const Change& change : std::span(changes_).first(changed_)) {
    switch_algorithm(change.setting, change.algorithm, kAutomatic);
  }
}

}  // namespace collbench
