// A Megatron model as one rank sees it: modules with a forward pass, a backward pass and
// parameters.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "collbench/sources/parallel/layer_work.hpp"

namespace collbench::megatron {

// One rank and its groups. Megatron numbers ranks in the order tp, cp, dp, pp, and for the experts
// in the order tp, ep, dp, pp.
struct Rank {
  Rank(const Transformer& model, const ParallelJob& job, int rank);

  const Transformer& model;
  const ParallelJob& job;
  int number;
  int stage;
  bool splits_sequence;
  StridedGroup tp;
  StridedGroup cp;
  StridedGroup ep;
  StridedGroup tp_cp;
  StridedGroup tp_ep;
  StridedGroup dp_cp;
  StridedGroup expert_dp;

  std::uint64_t shard(std::uint64_t count) const {
    return count / static_cast<std::uint64_t>(job.tp);
  }
  // The tokens that the rank holds between the linear layers.
  std::uint64_t own_tokens() const { return splits_sequence ? shard(job.tokens()) : job.tokens(); }
  // The vocabulary is padded to a multiple of tp.
  std::uint64_t own_words() const {
    return shard(model.vocabulary + static_cast<std::uint64_t>(job.tp) - 1);
  }
  Operation over_tp(CollectiveId collective, std::uint64_t count) const {
    return tp.operation(collective, job.dtype, count);
  }
};

// The order in which a layer declares its parameters, which is not the one in which it uses them.
// Their gradients lie in a buffer in the reverse of this order.
enum class Declared : std::uint8_t {
  attention_norm,
  attention_output,
  query,
  key_value,
  head_norms,
  mlp,
  shared_expert,
};

struct Parameter {
  std::uint64_t elements = 0;
  bool is_summed_over_tp = false;  // The ranks hold copies, and each sees a part of the gradient.
  bool is_split_over_ep = false;
  bool is_tied_across_stages = false;
  Declared place = Declared::attention_norm;
  std::size_t ready_at = 0;  // Its gradient is complete before this event of the backward pass.
};

struct Module {
  Pass forward;
  Pass backward;
  std::vector<Parameter> parameters;
};

// The modules one after another, and backward in reverse.
Module chain_of(const std::vector<const Module*>& parts);
Module chain(std::initializer_list<Module> parts);

// Adds a parameter whose gradient is complete at the end of the module's backward pass, unless it
// has no elements.
Module with_parameter(Module module, Parameter parameter);
Module declared_as(Declared place, Module module);

// Launches the calls, does the arithmetic beside them, and waits for them.
void overlap(Pass& pass, Communication communication, double flops);

// A call in the forward pass, and the one that carries its gradient back.
Module calls(Parallelism kind, const Operation& forward, const Operation& backward);
Module gather_over_tp(const Rank& rank, std::uint64_t shard);
Module scatter_over_tp(const Rank& rank, std::uint64_t shard);
// Sums the ranks' partial hidden states, and splits the sequence if the job does.
Module sum_over_tp(const Rank& rank);

// A parameter of which every rank of tp has a copy.
Parameter replicated(const Rank& rank, std::uint64_t elements);
Module norm(const Rank& rank, Parameter weight);
Module local_linear(Parameter weight, double flops);
Module column_linear(const Rank& rank, std::uint64_t inputs, std::uint64_t own_outputs,
                     double flops);
Module row_linear(const Rank& rank, std::uint64_t own_inputs, bool has_bias, double flops);

Module transformer_layer(const Rank& rank, std::uint64_t layer);
Module embedding(const Rank& rank);
Module head(const Rank& rank);  // The last norm, the output layer and the loss.

}  // namespace collbench::megatron
