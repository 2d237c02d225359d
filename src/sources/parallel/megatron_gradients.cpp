// Megatron's gradient buffers, their buckets, and the calls that end a step.
#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "collbench/sources/parallel/megatron_step.hpp"

namespace collbench::megatron {
namespace {

constexpr std::uint64_t kParameterAlignment = 64;
constexpr std::uint64_t kBucketAlignment = 128;

std::uint64_t padded(std::uint64_t count, std::uint64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// Only the first stage is cut into buckets, since the others reduce in the pipeline's bubble.
std::uint64_t bucket_elements(const Rank& rank, bool is_first_stage) {
  constexpr std::uint64_t kLeast = 40'000'000;
  constexpr std::uint64_t kForARank = 1'000'000;
  if (!rank.job.overlap_grad_reduce || !is_first_stage) {
    return std::numeric_limits<std::uint64_t>::max();
  }
  return rank.job.bucket_bytes
             ? *rank.job.bucket_bytes / sizeof(float)
             : std::max(kLeast, kForARank * static_cast<std::uint64_t>(rank.dp_cp.size));
}

// The distributed optimizer pads so that every rank has an equal, aligned shard. It also gives a
// tied embedding a bucket of its own, so that both of its stages shard it alike.
std::vector<Bucket> buckets_of_buffer(const Rank& rank, const Module& module, bool of_experts,
                                      std::uint64_t full) {
  const bool shards = rank.job.distributed_optimizer;
  const StridedGroup* const group = of_experts ? &rank.expert_dp : &rank.dp_cp;
  const std::uint64_t multiple =
      shards ? std::lcm(static_cast<std::uint64_t>(group->size), kBucketAlignment) : 1;
  std::vector<Bucket> buckets;
  Bucket open{group};
  const auto close = [&] {
    if (open.elements > 0) {
      open.elements = padded(open.elements, multiple);
      buckets.push_back(std::exchange(open, {group}));
    }
  };
  for (std::size_t left = module.parameters.size(); left > 0; --left) {
    const Parameter& each = module.parameters[left - 1];
    if (each.is_split_over_ep != of_experts) {
      continue;
    }
    const bool stands_alone = shards && each.is_tied_across_stages;
    if (stands_alone) {
      close();
    }
    open.elements =
        (shards ? padded(open.elements, kParameterAlignment) : open.elements) + each.elements;
    open.ready_at = std::max(open.ready_at, each.ready_at);
    if (stands_alone || open.elements >= full) {
      close();
    }
  }
  close();
  return buckets;
}

Communication on_shards(const Bucket& bucket, CollectiveId collective, DType dtype) {
  const std::uint64_t shard = bucket.elements / static_cast<std::uint64_t>(bucket.group->size);
  return {Parallelism::dp, {bucket.group->operation(collective, dtype, shard)}, kParameterStream};
}

// Megatron scales the gradients first, and then sums them.
Communication reduction_of(const Rank& rank, const Bucket& bucket) {
  if (rank.job.distributed_optimizer) {
    return on_shards(bucket, CollectiveId::reducescatter, DType::float32);
  }
  return {Parallelism::dp,
          {bucket.group->operation(CollectiveId::allreduce, DType::float32, bucket.elements)},
          kParameterStream};
}

// The gradients of all parameters with that property go into one all-reduce.
void sum_copies(Pass& pass, const std::vector<Chunk>& chunks, bool Parameter::*property,
                Parallelism kind, const StridedGroup& group) {
  const std::uint64_t count = sum_of(chunks, [&](const Chunk& chunk) {
    return sum_of(chunk.module.parameters,
                  [&](const Parameter& each) { return each.*property ? each.elements : 0; });
  });
  if (count > 0) {
    pass.call(kind, group.operation(CollectiveId::allreduce, DType::float32, count));
  }
}

}  // namespace

std::vector<Bucket> buckets_of(const Rank& rank, const Module& module, bool is_first_stage) {
  const std::uint64_t full = bucket_elements(rank, is_first_stage);
  std::vector<Bucket> buckets = buckets_of_buffer(rank, module, false, full);
  append(buckets, buckets_of_buffer(rank, module, true, full));
  return buckets;
}

Pass as_pass(const Rank& rank, const Pass& events, std::vector<Bucket> buckets) {
  std::ranges::sort(buckets, {}, &Bucket::ready_at);
  auto bucket = buckets.begin();
  Pass pass{.kept_bytes = events.kept_bytes};
  pass.events.reserve(events.events.size());
  for (std::size_t event = 0; event < events.events.size(); ++event) {
    if (bucket != buckets.end() && bucket->ready_at == event) {
      pass.start(reduction_of(rank, *bucket++));
    }
    if (const auto* const arithmetic = std::get_if<Arithmetic>(&events.events[event])) {
      pass.compute(arithmetic->flops);
    } else {
      pass.events.push_back(events.events[event]);
    }
  }
  return pass;
}

Pass start_reductions(const Rank& rank, const Chunk& chunk) {
  Pass pass;
  for (const Bucket& bucket : chunk.buckets) {
    pass.start(reduction_of(rank, bucket));
  }
  return pass;
}

Pass end_of_step(const Rank& rank, const std::vector<Chunk>& chunks) {
  const ParallelJob& job = rank.job;
  Pass pass;
  if (!job.overlap_grad_reduce) {
    for (const Chunk& chunk : chunks) {
      append(pass.events, start_reductions(rank, chunk).events);
    }
  }
  pass.await(kParameterStream);
  sum_copies(pass, chunks, &Parameter::is_summed_over_tp, Parallelism::tp, rank.tp);
  if (job.pp > 1) {
    const StridedGroup ends(job, rank.number, (job.pp - 1) * job.ranks_in_a_stage(), 2);
    sum_copies(pass, chunks, &Parameter::is_tied_across_stages, Parallelism::pp, ends);
  }
  if (job.distributed_optimizer) {
    for (const Chunk& chunk : chunks) {
      for (const Bucket& bucket : chunk.buckets) {
        pass.start(on_shards(bucket, CollectiveId::allgather, job.dtype));
      }
    }
    pass.await(kParameterStream);
  }
  return pass;
}

// Adam has two moments, and a float32 copy of any parameter of another type.
double state_bytes(const Rank& rank, const Chunk& chunk) {
  const ParallelJob& job = rank.job;
  const auto whole = static_cast<double>(info(job.dtype).bytes + sizeof(float));
  const double optimizer = (job.dtype == DType::float32 ? 2.0 : 3.0) * sizeof(float);
  return sum_of(chunk.buckets, [&](const Bucket& bucket) {
    const int shards = job.distributed_optimizer ? bucket.group->size : 1;
    return static_cast<double>(bucket.elements) * (whole + optimizer / shards);
  });
}

}  // namespace collbench::megatron
