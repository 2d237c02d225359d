#include "collbench/sources/models/sharding.hpp"

#include <fmt/format.h>

#include "collbench/core/workload/buckets.hpp"

namespace collbench {
namespace {

constexpr std::uint64_t kDdpFirstBucketBytes = 1U << 20U;
constexpr std::uint64_t kZeroBucketElements = 500'000'000;

std::uint64_t share_for_a_rank(std::uint64_t count, const Sharding& sharding) {
  const auto ranks = static_cast<std::uint64_t>(sharding.ranks);
  return (count + ranks - 1) / ranks;
}

}  // namespace

std::uint64_t shard_of(const ModelTensor& tensor, const Sharding& sharding) {
  if (!splits_parameters(sharding.scheme) || tensor.elements == 0) {
    return tensor.elements;
  }
  const std::uint64_t rows =
      sharding.scheme == Scheme::fsdp2 && !tensor.shape.empty() ? tensor.shape[0] : tensor.elements;
  return share_for_a_rank(rows, sharding) * (tensor.elements / rows);
}

std::vector<TensorSize> sizes_of(const Model& model, const ModelUnit& unit,
                                 const Sharding& sharding) {
  if (sharding.scheme == Scheme::fsdp1 && !unit.tensors.empty()) {
    return {share_for_a_rank(elements_in(model, unit), sharding)};
  }
  return mapped(unit.tensors, [&](std::size_t tensor) {
    return TensorSize(shard_of(model.tensors[tensor], sharding));
  });
}

std::vector<ModelUnit> gradient_buckets(const Model& model, const Sharding& sharding) {
  const std::uint64_t width = info(sharding.dtype).bytes;
  const bool is_ddp = sharding.scheme == Scheme::ddp;
  const CollectiveId collective = is_ddp ? CollectiveId::allreduce : CollectiveId::reducescatter;
  std::vector<ModelUnit> buckets;
  std::uint64_t filled = 0;
  for (std::size_t tensor = model.tensors.size(); tensor-- > 0;) {
    const std::uint64_t bytes = model.tensors[tensor].elements * width;
    const std::uint64_t ddp_cap = buckets.size() == 1 ? kDdpFirstBucketBytes : kDefaultBucketBytes;
    const std::uint64_t cap =
        sharding.bucket_bytes.value_or(is_ddp ? ddp_cap : kZeroBucketElements * width);
    if (buckets.empty() || is_bucket_full(collective, filled, bytes, cap)) {
      buckets.push_back({fmt::format("bucket {}", buckets.size())});
      filled = 0;
    }
    buckets.back().tensors.push_back(tensor);
    filled += bytes;
  }
  return buckets;
}

std::vector<Layout> layouts_of(const Model& model, const Sharding& sharding) {
  std::vector<Layout> layouts;
  if (sharding.scheme == Scheme::ddp) {
    Layout& all = layouts.emplace_back(Layout{"buckets"});
    for (const ModelUnit& bucket : gradient_buckets(model, sharding)) {
      all.sizes.emplace_back(elements_in(model, bucket));
    }
    return layouts;
  }
  for (const ModelUnit& unit : units_of(model)) {
    if (!unit.tensors.empty()) {
      layouts.push_back({unit.name, sizes_of(model, unit, sharding)});
    }
  }
  return layouts;
}

}  // namespace collbench
