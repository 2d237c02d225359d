#include "collbench/app/main.hpp"

int main(int argc, char** argv) {
  return collbench::step_main(argc, argv);
}
