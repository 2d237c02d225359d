#include "collbench/sources/parallel/framework.hpp"

namespace collbench {

Framework vllm_framework() {
  return {FrameworkId::vllm, "vllm"};
}

}  // namespace collbench
