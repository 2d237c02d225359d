#pragma once

#include "collbench/core/workload/layout.hpp"

namespace collbench {

// An all-to-all in which every rank sends that many elements in all, and rank 0 receives `skew`
// times the mean.
TensorSize skewed_matrix(std::uint64_t sent, double skew, std::uint64_t ranks);

// Turns each size, which is the mean count for a peer, into a matrix of counts. With no skew or
// spread it changes nothing. Throws InputError if the skew is impossible on that many ranks.
Layout with_traffic(Layout layout, Traffic traffic, DType dtype, int ranks);

}  // namespace collbench
