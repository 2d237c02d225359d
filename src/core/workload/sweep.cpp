#include "collbench/core/workload/sweep.hpp"

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

std::vector<std::uint64_t> sweep_bytes(const Sweep& sweep) {
  if (sweep.min_bytes > sweep.max_bytes) {
    throw InputError(
        "the sweep's minimum (-b) of {} bytes is above its maximum (-e) of {}; give "
        "both, since each is 32M by default",
        sweep.min_bytes, sweep.max_bytes);
  }
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t bytes = sweep.min_bytes; bytes <= sweep.max_bytes;
       bytes = sweep.factor > 1 ? bytes * sweep.factor : bytes + sweep.step_bytes) {
    if (sizes.size() == kMaxCases) {
      throw InputError("the sweep is past the limit of {} cases; use a larger step (-i), or -f 2",
                       kMaxCases);
    }
    sizes.push_back(bytes);
    if (bytes > sweep.max_bytes / sweep.factor) {
      break;
    }
  }
  return sizes;
}

std::uint64_t count_for_bytes(std::uint64_t bytes, CollectiveId collective, DType dtype, int ranks,
                              bool trimmed) {
  std::uint64_t block_bytes = bytes / describe(collective).blocks(ranks).count;
  if (trimmed && describe(collective).sharded) {
    block_bytes -= block_bytes % kShardAlignment;
  }
  return block_bytes / info(dtype).bytes;
}

}  // namespace collbench
