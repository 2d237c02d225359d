#include "collbench/backends/nccl/cublas.hpp"

#include "collbench/backends/nccl/platform.hpp"
#include "collbench/backends/nccl/shared_library.hpp"
#include "collbench/base/errors.hpp"

namespace collbench {

void CublasLibrary::check(Status status, std::string_view call) const {
  if (status != 0) {
    throw LibraryError("{} failed: {}", call, get_status_string(status));
  }
}

CublasLibrary load_cublas() {
  const SharedLibrary library(
      "cuBLAS", cublas_library_files(),
      "add its folder (the toolkit's lib64, or nvidia/*/lib beside PyTorch) to LD_LIBRARY_PATH, or "
      "drop --overlap");
  CublasLibrary cublas{};
  library.resolve("cublasCreate_v2", cublas.create);
  library.resolve("cublasDestroy_v2", cublas.destroy);
  library.resolve("cublasSetStream_v2", cublas.set_stream);
  library.resolve("cublasGemmEx", cublas.gemm);
  library.resolve("cublasGetStatusString", cublas.get_status_string);
  return cublas;
}

}  // namespace collbench
