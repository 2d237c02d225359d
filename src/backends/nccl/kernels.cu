#include "collbench/backends/nccl/platform.hpp"

namespace collbench {
namespace {

__global__ void fill_kernel(const Piece* pieces) {
  const Piece piece = pieces[blockIdx.x];
  fill_piece(piece, threadIdx.x, blockDim.x);
}

__global__ void check_kernel(const Piece* pieces, Tally* total) {
  const Piece piece = pieces[blockIdx.x];
  const Tally own = check_piece(piece, blockIdx.x, threadIdx.x, blockDim.x);
  if (own.wrong != 0) {
    atomicAdd(&total->wrong, own.wrong);
    atomicMin(&total->first, own.first);
  }
}

}  // namespace

// Unlike <<<>>> with cudaGetLastError, cudaLaunchKernel reports on this launch alone, and not on an
// earlier allocation that failed and was dealt with. CUDA 12.4 and older need the cast.
cudaError_t launch_fill(const Piece* pieces, std::uint32_t count, cudaStream_t stream) {
  void* arguments[] = {&pieces};
  return cudaLaunchKernel(reinterpret_cast<const void*>(fill_kernel), dim3(count),
                          dim3(kThreadsPerPiece), arguments, 0, stream);
}

cudaError_t launch_check(const Piece* pieces, std::uint32_t count, Tally* tally,
                         cudaStream_t stream) {
  void* arguments[] = {&pieces, &tally};
  return cudaLaunchKernel(reinterpret_cast<const void*>(check_kernel), dim3(count),
                          dim3(kThreadsPerPiece), arguments, 0, stream);
}

}  // namespace collbench
