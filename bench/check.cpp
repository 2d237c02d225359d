#include "collbench/app/main.hpp"

int main(int argc, char** argv) {
  return collbench::check_main(argc, argv);
}
