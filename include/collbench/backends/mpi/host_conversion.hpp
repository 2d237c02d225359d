#pragma once

#include <cstddef>

#include "collbench/core/workload/dtype.hpp"

namespace collbench {

// Between two floating-point types, by way of float32, to the nearest even value. The 8-bit types
// saturate, as they do on a GPU.
void convert_floats(DType from_type, const void* from, DType to_type, void* to, std::size_t count);

}  // namespace collbench
