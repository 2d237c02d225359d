#include "collbench/tools/commands/commands.hpp"

int main(int argc, char** argv) {
  return collbench::collbench_main(argc, argv);
}
