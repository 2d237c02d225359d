#include "collbench/app/main.hpp"

int main(int argc, char** argv) {
  return collbench::benchmark_main(collbench::CollectiveId::allgather, argc, argv);
}
