// For builds without the CUDA Toolkit or NCCL's header.

#include "row.hpp"

namespace collbench::kernels {

std::vector<Row> gpu_rows(const Timeline& /*timeline*/) {
  return {};
}

}  // namespace collbench::kernels
