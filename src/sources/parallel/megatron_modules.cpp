// The building blocks of Megatron's tensor parallelism, and how modules are joined.
#include "collbench/sources/parallel/megatron_modules.hpp"

#include <utility>

namespace collbench::megatron {

Rank::Rank(const Transformer& model, const ParallelJob& job, int rank)
    : model(model),
      job(job),
      number(rank),
      stage(rank / job.ranks_in_a_stage()),
      splits_sequence(job.sequence_parallel && job.tp > 1),
      tp(job, rank, 1, job.tp),
      cp(job, rank, job.tp, job.cp),
      ep(job, rank, job.tp, job.ep),
      tp_cp(job, rank, 1, job.tp * job.cp),
      tp_ep(job, rank, 1, job.tp * job.ep),
      dp_cp(job, rank, job.tp, job.cp * job.dp),
      expert_dp(job, rank, job.tp * job.ep, job.cp * job.dp / job.ep) {}

Module chain_of(const std::vector<const Module*>& parts) {
  Module whole;
  std::size_t later =
      sum_of(parts, [](const Module* part) { return part->backward.events.size(); });
  whole.backward.events.reserve(later);
  for (const Module* part : parts) {
    append(whole.forward.events, part->forward.events);
    whole.forward.kept_bytes += part->forward.kept_bytes;
    later -= part->backward.events.size();
    for (const Parameter& parameter : part->parameters) {
      whole.parameters.emplace_back(parameter).ready_at += later;
    }
  }
  for (std::size_t left = parts.size(); left > 0; --left) {
    append(whole.backward.events, parts[left - 1]->backward.events);
  }
  whole.backward.kept_bytes = -whole.forward.kept_bytes;
  return whole;
}

Module chain(std::initializer_list<Module> parts) {
  return chain_of(mapped(parts, [](const Module& part) { return &part; }));
}

// The empty event gives each gradient a moment of its own, so that buckets have a definite order.
Module with_parameter(Module module, Parameter parameter) {
  if (parameter.elements > 0) {
    parameter.ready_at = module.backward.events.size();
    module.backward.events.emplace_back(Arithmetic{});
    module.parameters.push_back(parameter);
  }
  return module;
}

Module declared_as(Declared place, Module module) {
  for (Parameter& parameter : module.parameters) {
    parameter.place = place;
  }
  return module;
}

void overlap(Pass& pass, Communication communication, double flops) {
  const std::size_t before = pass.events.size();
  pass.start(std::move(communication));
  const bool has_started = pass.events.size() > before;
  pass.compute(flops);
  if (has_started) {
    pass.await();
  }
}

Module calls(Parallelism kind, const Operation& forward, const Operation& backward) {
  Module module;
  module.forward.call(kind, forward);
  module.backward.call(kind, backward);
  return module;
}

Module gather_over_tp(const Rank& rank, std::uint64_t shard) {
  return calls(Parallelism::tp, rank.over_tp(CollectiveId::allgather, shard),
               rank.over_tp(CollectiveId::reducescatter, shard));
}

Module scatter_over_tp(const Rank& rank, std::uint64_t shard) {
  Module module = gather_over_tp(rank, shard);
  std::swap(module.forward, module.backward);
  return module;
}

Module sum_over_tp(const Rank& rank) {
  const std::uint64_t count = rank.own_tokens() * rank.model.hidden;
  if (rank.splits_sequence) {
    return scatter_over_tp(rank, count);
  }
  Module module;
  module.forward.call(Parallelism::tp, rank.over_tp(CollectiveId::allreduce, count));
  return module;
}

Parameter replicated(const Rank& rank, std::uint64_t elements) {
  return {.elements = elements, .is_summed_over_tp = rank.splits_sequence};
}

Module norm(const Rank& rank, Parameter weight) {
  return with_parameter(with_parameter({}, weight),
                        rank.model.has_norm_bias ? weight : Parameter{});
}

Module local_linear(Parameter weight, double flops) {
  Module module;
  module.forward.compute(flops);
  module.backward.compute(2 * flops);
  return with_parameter(std::move(module), weight);
}

// With a split sequence the gathered input is not kept, so the weight's gradient needs a second
// gather. It runs beside the input's gradient, whose sum then runs beside the weight's gradient.
Module column_linear(const Rank& rank, std::uint64_t inputs, std::uint64_t own_outputs,
                     double flops) {
  const std::uint64_t count = rank.own_tokens() * inputs;
  Module module;
  if (rank.splits_sequence) {
    const Operation gather = rank.over_tp(CollectiveId::allgather, count);
    module.forward.call(Parallelism::tp, gather);
    overlap(module.backward, {Parallelism::tp, {gather}}, flops);
  } else {
    module.backward.compute(flops);
  }
  module.forward.compute(flops);
  const CollectiveId sum =
      rank.splits_sequence ? CollectiveId::reducescatter : CollectiveId::allreduce;
  overlap(module.backward, {Parallelism::tp, {rank.over_tp(sum, count)}}, flops);
  return with_parameter(std::move(module), {inputs * own_outputs});
}

Module row_linear(const Rank& rank, std::uint64_t own_inputs, bool has_bias, double flops) {
  const std::uint64_t hidden = rank.model.hidden;
  return chain({local_linear({own_inputs * hidden}, flops), sum_over_tp(rank),
                with_parameter({}, replicated(rank, has_bias ? hidden : 0))});
}

}  // namespace collbench::megatron
