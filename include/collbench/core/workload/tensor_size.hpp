#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "collbench/base/lists.hpp"

namespace collbench {

// Consecutive blocks of a tensor.
struct Blocks {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  std::uint64_t end() const { return first + count; }
  bool operator==(const Blocks&) const = default;
};

// The elements in each block of a tensor: one count for all blocks, as NCCL would be given it, or a
// count for each rank, or a count for each pair of ranks.
class TensorSize {
 public:
  TensorSize(std::uint64_t count = 0) : largest_(count) {}
  static TensorSize uneven(const std::vector<std::uint64_t>& shards);
  // `counts` is a square matrix, row by row, in which a row sends to a column. The blocks are its
  // rows followed by its columns, so what a rank sends is consecutive, and so is what it receives.
  static TensorSize matrix(std::vector<std::uint64_t> counts);

  bool is_uneven() const { return table_ != nullptr; }
  // The counts that an uneven size was made from. An even size has none.
  std::uint64_t shard_count() const { return table_ ? table_->shard_count : 0; }
  std::vector<std::uint64_t> shards() const;

  std::uint64_t largest() const { return largest_; }
  // The elements of a whole tensor of that many blocks. For a matrix, the most that one rank sends
  // or receives.
  std::uint64_t whole(std::uint64_t blocks) const {
    return table_ ? table_->whole : blocks * largest_;
  }
  std::uint64_t start(std::uint64_t block) const {
    return table_ ? table_->starts.at(block) : block * largest_;
  }
  std::uint64_t of(Blocks blocks) const { return start(blocks.end()) - start(blocks.first); }
  std::uint64_t of(std::uint64_t block) const { return of({block, 1}); }

  bool operator==(const TensorSize& other) const;

 private:
  struct Table {
    std::vector<std::uint64_t> starts;
    std::uint64_t shard_count = 0;
    std::uint64_t whole = 0;
  };

  // The whole is the largest sum of `run` consecutive blocks that start at a multiple of `run`.
  TensorSize(const std::vector<std::uint64_t>& blocks, std::size_t shard_count, std::size_t run);

  std::uint64_t largest_;
  std::shared_ptr<const Table> table_;
};

}  // namespace collbench
