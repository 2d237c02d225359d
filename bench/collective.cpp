// The build compiles this once for each collective.

#include "collbench/app/main.hpp"

int main(int argc, char** argv) {
  return collbench::benchmark_main(collbench::CollectiveId::COLLBENCH_COLLECTIVE, argc, argv);
}
