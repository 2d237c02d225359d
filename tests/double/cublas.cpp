// cuBLAS, with its real declarations. It checks the arguments and takes time, but computes nothing.
#include "collbench/backends/nccl/cublas.hpp"

#include <cublas_v2.h>

#include "clock.hpp"
#include "device.hpp"
#include "scenario.hpp"

using namespace gpu_double;
using collbench::CublasLibrary;

static_assert(CublasLibrary::kPlain == CUBLAS_OP_N && CublasLibrary::kTransposed == CUBLAS_OP_T);
static_assert(CublasLibrary::kComputeFloat32 == CUBLAS_COMPUTE_32F);
static_assert(CublasLibrary::kAnyAlgorithm == CUBLAS_GEMM_DEFAULT && CUBLAS_STATUS_SUCCESS == 0);
static_assert(sizeof(cublasStatus_t) == sizeof(int) && sizeof(cublasOperation_t) == sizeof(int) &&
              sizeof(cublasComputeType_t) == sizeof(int) &&
              sizeof(cublasGemmAlgo_t) == sizeof(int));

struct cublasContext {  // NOLINT(readability-identifier-naming): cuBLAS's name.
  cudaStream_t stream = nullptr;
};

namespace {

// Of float16, column by column.
void require_matrix(const void* start, int rows, int columns, int stride) {
  require(rows > 0 && columns > 0 && stride >= rows, "a matrix is empty, or its columns overlap");
  backing(start, std::size_t{2} * static_cast<std::size_t>(stride * (columns - 1) + rows));
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  ++current_device().other_handles;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  --device().other_handles;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  stream->own_clock_us = device().clock_us;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return "an error in the double";
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t a_operation,
                            cublasOperation_t b_operation, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int a_stride, const void* b,
                            cudaDataType b_type, int b_stride, const void* /*beta*/, void* c,
                            cudaDataType c_type, int c_stride, cublasComputeType_t compute_type,
                            cublasGemmAlgo_t /*algorithm*/) {
  if (a_type != CUDA_R_16F || b_type != CUDA_R_16F || c_type != CUDA_R_16F ||
      compute_type != CUBLAS_COMPUTE_32F) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  require(*static_cast<const float*>(alpha) != 0, "cuBLAS skips a product that is scaled by 0");
  a_operation == CUBLAS_OP_N ? require_matrix(a, m, k, a_stride)
                             : require_matrix(a, k, m, a_stride);
  b_operation == CUBLAS_OP_N ? require_matrix(b, k, n, b_stride)
                             : require_matrix(b, n, k, b_stride);
  require_matrix(c, m, n, c_stride);
  cudaStream_t stream = handle->stream;
  require(stream != nullptr && !stream->capture, "a GEMM is on the default stream, or is captured");
  enqueue(stream, [stream, n] { *stream->own_clock_us += kSliceMicroseconds * n / 128; });
  return CUBLAS_STATUS_SUCCESS;
}
