#include "collbench/core/workload/tensor_size.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace collbench {

TensorSize::TensorSize(const std::vector<std::uint64_t>& blocks, std::size_t shard_count,
                       std::size_t run)
    : largest_(std::ranges::max(blocks)) {
  Table table{std::vector<std::uint64_t>(blocks.size() + 1), shard_count};
  std::partial_sum(blocks.begin(), blocks.end(), table.starts.begin() + 1);
  for (std::size_t first = 0; first < blocks.size(); first += run) {
    table.whole = std::max(table.whole, table.starts[first + run] - table.starts[first]);
  }
  table_ = std::make_shared<const Table>(std::move(table));
}

TensorSize TensorSize::uneven(const std::vector<std::uint64_t>& shards) {
  return {shards, shards.size(), shards.size()};
}

TensorSize TensorSize::matrix(std::vector<std::uint64_t> counts) {
  const std::size_t pairs = counts.size();
  const auto ranks = static_cast<std::size_t>(std::lround(std::sqrt(pairs)));
  counts.resize(2 * pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    counts[pairs + pair] = counts[pair % ranks * ranks + pair / ranks];
  }
  return {counts, pairs, ranks};
}

std::vector<std::uint64_t> TensorSize::shards() const {
  return mapped(numbers_below(shard_count()), [&](std::uint64_t block) { return of(block); });
}

bool TensorSize::operator==(const TensorSize& other) const {
  return largest_ == other.largest_ &&
         (table_ == other.table_ ||
          (table_ && other.table_ && table_->starts == other.table_->starts));
}

}  // namespace collbench
