#include "collbench/sources/parallel/framework.hpp"

namespace collbench {

Framework torchtitan_framework() {
  return {FrameworkId::torchtitan, "torchtitan"};
}

}  // namespace collbench
