#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "collbench/measure/case.hpp"

namespace collbench::conformance {

// Empty tensors first, last and in between; sizes that fit no vector width; one of several pieces.
inline constexpr const char* kAwkwardSizes = "0,1,7,0,333,4097,31,65537,2,12001,0";

// A case in the words of the command line.
struct Variant {
  CollectiveId collective;
  std::vector<std::string> arguments;

  Case to_case(int ranks) const;
  std::string label() const;
};

inline std::ostream& operator<<(std::ostream& out, const Variant& variant) {
  return out << variant.label();
}

// Every collective with one item from each list. An item is any number of words.
std::vector<Variant> combinations(const std::vector<std::vector<std::string>>& lists);

std::vector<std::string> every_dtype();

// Each strategy, on one stream and on several, as it is, recorded and with new buffers.
std::vector<std::string> every_way_to_launch();

}  // namespace collbench::conformance
