#include "collbench/app/main.hpp"

int main(int argc, char** argv) {
  return collbench::links_main(argc, argv);
}
