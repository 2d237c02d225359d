// What the frameworks have in common: a layer's arithmetic and activations, the layers of each
// stage, and the tokens that go to each expert.
#pragma once

#include <cstdint>
#include <vector>

#include "collbench/core/workload/tensor_size.hpp"
#include "collbench/sources/parallel/framework.hpp"

namespace collbench {

// One rank's floating-point operations for one microbatch, forward. Backward, each linear layer
// takes as many for its input's gradient and again for its weight's, and attention twice as many.
struct LayerFlops {
  double query_key_value = 0;
  double attention = 0;
  double output = 0;
  double mlp_in = 0;  // These two are the dense MLP, or in a layer of experts the shared one.
  double mlp_out = 0;
  double experts = 0;  // With balanced routing.
};

LayerFlops layer_flops(const Transformer& model, const ParallelJob& job, std::uint64_t layer);
double head_flops(const Transformer& model, const ParallelJob& job);

// What one rank keeps of one microbatch for the backward pass, with flash attention and without
// dropout. A recomputed layer keeps only `input`, and needs `whole` again during its backward pass.
struct LayerActivations {
  double input = 0;
  double whole = 0;
};

LayerActivations activation_bytes(const Transformer& model, const ParallelJob& job,
                                  std::uint64_t layer, bool splits_sequence);
double logit_bytes(const Transformer& model, const ParallelJob& job);

struct LayerRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

// The stages are counted along the model, so rank P of a pipeline has P, P + pp and so on.
LayerRange layers_of_stage(const Transformer& model, const ParallelJob& job, int stage);
std::optional<Objection> objection_to_stages(const Transformer& model, const ParallelJob& job);

// The all-to-all between `job.ep` ranks, each of which routes that many rows.
class Routing {
 public:
  Routing(const ParallelJob& job, std::uint64_t rows);

  TensorSize dispatch(std::uint64_t row_elements) const;
  TensorSize combine(std::uint64_t row_elements) const;
  std::uint64_t rows_received(int place) const;

 private:
  TensorSize scaled(std::uint64_t row_elements, bool backwards) const;

  std::uint64_t ranks_;
  TensorSize rows_;
};

}  // namespace collbench
