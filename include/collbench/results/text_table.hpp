#pragma once

#include <cstddef>
#include <string>

#include "collbench/results/result.hpp"

namespace collbench {

// A run as text, in pieces that can be printed as the cases finish.
class TextTable {
 public:
  virtual ~TextTable() = default;

  virtual std::string header(const RunInfo& info) const = 0;
  // What this result of the run adds.
  virtual std::string rows(const Run& run, std::size_t result) const = 0;
  virtual std::string footer(const Run& /*run*/) const { return ""; }
};

}  // namespace collbench
