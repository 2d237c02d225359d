#include "collbench/backends/nccl/copy_body.hpp"
#include "collbench/backends/nccl/platform.hpp"

namespace collbench {
namespace {

template <typename From, typename To>
__global__ void __launch_bounds__(kThreadsPerCopy* kCopiesPerBlock) copy_kernel(CopyBatch batch) {
  const std::uint32_t number = blockIdx.x * kCopiesPerBlock + threadIdx.y;
  if (number < batch.count) {
    const CopyPiece piece = batch.pieces[number];
    copy_piece<From, To>(locate(batch, piece.from_buffer, piece.from_offset),
                         locate(batch, piece.to_buffer, piece.to_offset), piece.count, threadIdx.x);
  }
}

struct PickKernel {
  template <typename From, typename To>
  const void* operator()(From /*from*/, To /*to*/) const {
    return reinterpret_cast<const void*>(copy_kernel<From, To>);
  }
};

}  // namespace

cudaError_t launch_copy(CopyBatch batch, DType from, DType to, cudaStream_t stream) {
  void* arguments[] = {&batch};
  return cudaLaunchKernel(visit_copy_types(from, to, PickKernel{}),
                          dim3((batch.count + kCopiesPerBlock - 1) / kCopiesPerBlock),
                          dim3(kThreadsPerCopy, kCopiesPerBlock), arguments, 0, stream);
}

}  // namespace collbench
