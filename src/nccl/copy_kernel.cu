#include "collbench/nccl/copy_body.hpp"
#include "collbench/nccl/platform.hpp"

namespace collbench {
namespace {

template <typename From, typename To>
__global__ void __launch_bounds__(kThreadsPerCopy* kCopiesPerBlock)
    copy_kernel(const CopyPiece* pieces, std::uint32_t count) {
  const std::uint32_t number = blockIdx.x * kCopiesPerBlock + threadIdx.y;
  if (number < count) {
    const CopyPiece piece = pieces[number];
    copy_piece<From, To>(piece, threadIdx.x);
  }
}

struct PickKernel {
  template <typename From, typename To>
  const void* operator()(From /*from*/, To /*to*/) const {
    return reinterpret_cast<const void*>(copy_kernel<From, To>);
  }
};

}  // namespace

cudaError_t launch_copy(const CopyPiece* pieces, std::uint32_t count, DType from, DType to,
                        cudaStream_t stream) {
  void* arguments[] = {&pieces, &count};
  return cudaLaunchKernel(visit_copy_types(from, to, PickKernel{}),
                          dim3((count + kCopiesPerBlock - 1) / kCopiesPerBlock),
                          dim3(kThreadsPerCopy, kCopiesPerBlock), arguments, 0, stream);
}

}  // namespace collbench
