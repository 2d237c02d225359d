#pragma once

// What the back end takes from the executable that it is linked into, besides the CUDA runtime.
// The programs get these from the .cu files and platform.cpp; tests get them from the double.

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>
#include <vector>

#include "collbench/backends/nccl/copy_piece.hpp"
#include "collbench/backends/nccl/kernel_bodies.hpp"

// The runtime has both, but their header is a package of its own that small toolkits lack.
#if __has_include(<cuda_profiler_api.h>)
#include <cuda_profiler_api.h>
#else
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();
#endif

namespace collbench {

// The pointers are device pointers.
cudaError_t launch_fill(const Piece* pieces, std::uint32_t count, cudaStream_t stream);
cudaError_t launch_check(const Piece* pieces, std::uint32_t count, Tally* tally,
                         cudaStream_t stream);
cudaError_t launch_copy(CopyBatch batch, DType from, DType to, cudaStream_t stream);

// What results call the back end.
const char* gpu_backend_name();

// The arguments to try dlopen with, in order.
std::vector<std::string> nccl_library_files();
std::vector<std::string> cublas_library_files();

}  // namespace collbench
