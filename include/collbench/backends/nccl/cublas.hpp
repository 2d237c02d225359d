#pragma once

#include <cuda_runtime_api.h>
#include <library_types.h>

#include <string_view>

namespace collbench {

// cuBLAS, loaded at run time and only for --overlap. Its types are spelled out, so that the build
// does not need its headers; the test double holds them against the real ones.
struct CublasLibrary {
  struct Context;
  using Status = int;

  static constexpr int kPlain = 0;            // CUBLAS_OP_N
  static constexpr int kTransposed = 1;       // CUBLAS_OP_T
  static constexpr int kComputeFloat32 = 68;  // CUBLAS_COMPUTE_32F
  static constexpr int kAnyAlgorithm = -1;    // CUBLAS_GEMM_DEFAULT

  Status (*create)(Context** handle);
  Status (*destroy)(Context* handle);
  Status (*set_stream)(Context* handle, cudaStream_t stream);
  Status (*gemm)(Context* handle, int a_operation, int b_operation, int m, int n, int k,
                 const void* alpha, const void* a, cudaDataType a_type, int a_stride, const void* b,
                 cudaDataType b_type, int b_stride, const void* beta, void* c, cudaDataType c_type,
                 int c_stride, int compute_type, int algorithm);
  const char* (*get_status_string)(Status status);

  // Throws LibraryError.
  void check(Status status, std::string_view call) const;
};

// Needs no GPU. Throws InputError if cuBLAS is missing.
CublasLibrary load_cublas();

}  // namespace collbench
