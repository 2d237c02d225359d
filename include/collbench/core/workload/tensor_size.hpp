#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

namespace collbench {

// Consecutive blocks of a tensor.
struct Blocks {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  std::uint64_t end() const { return first + count; }
  bool operator==(const Blocks&) const = default;
};

// The elements in each block of a tensor: the count that NCCL would be given, or one for each rank.
class TensorSize {
 public:
  TensorSize(std::uint64_t count = 0) : largest_(count) {}

  static TensorSize uneven(const std::vector<std::uint64_t>& shards) {
    std::vector<std::uint64_t> starts(shards.size() + 1);
    std::partial_sum(shards.begin(), shards.end(), starts.begin() + 1);
    TensorSize size(*std::max_element(shards.begin(), shards.end()));
    size.starts_ = std::make_shared<const std::vector<std::uint64_t>>(std::move(starts));
    return size;
  }

  bool is_uneven() const { return starts_ != nullptr; }
  // These two give nothing unless the size is uneven.
  std::uint64_t shard_count() const { return starts_ ? starts_->size() - 1 : 0; }
  std::vector<std::uint64_t> shards() const {
    std::vector<std::uint64_t> counts;
    for (std::uint64_t block = 0; block < shard_count(); ++block) {
      counts.push_back(of(block));
    }
    return counts;
  }

  std::uint64_t largest() const { return largest_; }
  std::uint64_t start(std::uint64_t block) const {
    return starts_ ? starts_->at(block) : block * largest_;
  }
  std::uint64_t of(Blocks blocks) const { return start(blocks.end()) - start(blocks.first); }
  std::uint64_t of(std::uint64_t block) const { return of({block, 1}); }

  bool operator==(const TensorSize& other) const {
    return largest_ == other.largest_ &&
           (starts_ == other.starts_ || (starts_ && other.starts_ && *starts_ == *other.starts_));
  }

 private:
  std::uint64_t largest_;
  std::shared_ptr<const std::vector<std::uint64_t>> starts_;
};

}  // namespace collbench
