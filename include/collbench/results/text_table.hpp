#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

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
  // The conclusions in the footer, for when another format is printed.
  virtual std::vector<std::string> findings(const Run& /*run*/) const { return {}; }
  // Why the run fails even if every case was right.
  virtual std::optional<std::string> objection(const Run& /*run*/) const { return std::nullopt; }
  // The same table as JSON, for a tool that has that form.
  virtual std::string json(const Run& /*run*/) const { return ""; }
  // May forget results that are printed and go nowhere else, if the footer can do without them.
  virtual void shed(Run& /*run*/) const {}
};

}  // namespace collbench
