#include "collbench/core/workload/traffic.hpp"

#include <cmath>
#include <map>

#include "collbench/base/errors.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {
namespace {

// Each rank holds every matrix, at 16 bytes for a pair.
constexpr std::uint64_t kMaxPairsInALayout = 1U << 22U;

// The pattern of nccl-tests' alltoallv_perf: a blend of an even share and one in proportion to the
// distance round the ring, cut to a multiple of 16 bytes.
TensorSize by_distance(std::uint64_t mean, double spread, std::uint64_t element,
                       std::uint64_t ranks) {
  const auto total = static_cast<double>(mean * ranks * element);
  const std::uint64_t all_distances = ranks * (ranks - 1) / 2;
  std::vector<std::uint64_t> counts;
  for (std::uint64_t pair = 0; pair < ranks * ranks; ++pair) {
    const auto distance = static_cast<double>((pair + ranks - pair / ranks) % ranks);
    const double even = total / static_cast<double>(ranks);
    const double far = ranks == 1 ? even : distance * total / static_cast<double>(all_distances);
    const auto bytes = static_cast<std::uint64_t>((1 - spread) * even + spread * far);
    counts.push_back((bytes - bytes % kShardAlignment) / element);
  }
  return TensorSize::matrix(std::move(counts));
}

}  // namespace

// Rank 0's share is rounded so that its total is nearest to the skew, and the remainders of the
// rest go to each of the other ranks in turn.
TensorSize skewed_matrix(std::uint64_t sent, double skew, std::uint64_t ranks) {
  const auto to_rank_0_from = [&](std::uint64_t senders) {
    const double even = static_cast<double>(senders * sent) / static_cast<double>(ranks);
    return static_cast<std::uint64_t>(std::round(skew * even));
  };
  std::vector<std::uint64_t> counts(ranks * ranks);
  std::uint64_t turn = 0;
  for (std::uint64_t from = 0; from < ranks; ++from) {
    std::uint64_t* const row = &counts[from * ranks];
    row[0] = std::min(sent, to_rank_0_from(from + 1) - to_rank_0_from(from));
    const std::uint64_t rest = sent - row[0];
    for (std::uint64_t step = 0; step + 1 < ranks; ++step) {
      row[1 + (turn + step) % (ranks - 1)] = (rest + ranks - 2 - step) / (ranks - 1);
    }
    turn += rest;
  }
  return TensorSize::matrix(std::move(counts));
}

Layout with_traffic(Layout layout, Traffic traffic, DType dtype, int ranks) {
  if (traffic.skew && (*traffic.skew < 1 || *traffic.skew > ranks)) {
    throw InputError(
        "--skew {} is impossible: in a group of {}, the busiest rank receives from 1 "
        "to {} times the mean",
        *traffic.skew, ranks, ranks);
  }
  layout.traffic = traffic;
  if (traffic.skew.value_or(1) == 1 && traffic.spread.value_or(0) == 0) {
    return layout;
  }
  // Throws if the layout is too large.
  message_bytes(batch_of({CollectiveId::alltoallv, dtype}, layout.sizes), ranks);
  const auto peers = static_cast<std::uint64_t>(ranks);
  std::map<std::uint64_t, TensorSize> matrices;
  for (TensorSize& size : layout.sizes) {
    const std::uint64_t mean = size.largest();
    if (!matrices.contains(mean)) {
      if ((matrices.size() + 1) * peers * peers > kMaxPairsInALayout) {
        throw InputError(
            "an uneven all-to-all is limited to {} pairs of ranks over a layout's "
            "distinct sizes; use fewer sizes, or smaller --groups",
            kMaxPairsInALayout);
      }
      matrices[mean] =
          traffic.skew ? skewed_matrix(mean * peers, *traffic.skew, peers)
                       : by_distance(mean, traffic.spread.value_or(0), info(dtype).bytes, peers);
    }
    size = matrices[mean];
  }
  return layout;
}

}  // namespace collbench
