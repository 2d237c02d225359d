#pragma once

#include "collbench/core/workload/layout.hpp"

namespace collbench {

// Turns each size, which is the mean count for a peer, into a matrix of counts. With no skew or
// spread it changes nothing. Throws InputError if the skew is impossible on that many ranks.
Layout with_traffic(Layout layout, Traffic traffic, DType dtype, int ranks);

}  // namespace collbench
