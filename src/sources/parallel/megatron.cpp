#include "collbench/sources/parallel/framework.hpp"

namespace collbench {

Framework megatron_framework() {
  return {FrameworkId::megatron, "megatron"};
}

}  // namespace collbench
