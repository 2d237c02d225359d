#pragma once

// What MPI lacks: reductions of the 8- and 16-bit floats, averages, and in some
// releases a right minimum and maximum of unsigned integers.

#include <cstddef>

#include "collbench/core/workload/reduction.hpp"

namespace collbench {

// inout[i] = in[i] combined with inout[i]. For an average that is the sum. Integers have only min
// and max.
void combine_elements(DType dtype, Reduction reduction, const void* in, void* inout,
                      std::size_t count);

// Turns sums into averages. Floats are multiplied by `factor`, which is from average_factor.
void divide_sums(DType dtype, void* sums, std::size_t count, int ranks, double factor);

}  // namespace collbench
