#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "collbench/core/measure/case.hpp"

namespace collbench::conformance {

// Empty tensors first, last and in between; sizes that fit no vector width; one of several pieces.
inline constexpr const char* kAwkwardSizes = "--sizes=0,1,7,0,333,4097,31,65537,2,12001,0";

// A case in the words of the command line. Since the group's size is not known until the tests
// run, `LAST` stands for its last rank, and `UNEVEN` for a layout with a count for each rank.
struct Variant {
  CollectiveId collective;
  std::vector<std::string> arguments;

  Case to_case() const;
  std::string label() const;
};

inline std::ostream& operator<<(std::ostream& out, const Variant& variant) {
  return out << variant.label();
}

using Choices = std::vector<std::string>;

// Every collective of the descriptor table with one item from each list. An item is any number of
// words, and is left out for a collective to which it does not apply.
std::vector<Variant> combinations(const std::vector<Choices>& lists);

Choices every_dtype();
Choices every_reduction();
Choices both_placements();

// With limits that divide a small layout.
Choices every_strategy();

// On one stream and on several: as it is, recorded, and with new buffers.
Choices every_way_to_launch();

}  // namespace collbench::conformance
