#pragma once

#include "collbench/results/output_file.hpp"
#include "collbench/results/record.hpp"

namespace collbench {

// A run as text, in pieces that can be printed as the cases finish.
class TextTable {
 public:
  virtual ~TextTable() = default;

  virtual std::string header(const RunInfo& info) const = 0;
  // The lines that the run's case with this index adds.
  virtual std::string rows(const Run& run, std::size_t index) const = 0;
  virtual std::string footer(const Run& run) const = 0;
  // The conclusions in the footer, for when another format is printed.
  virtual std::vector<std::string> findings(const Run& /*run*/) const { return {}; }
  // Why the run fails even if every case was right.
  virtual std::optional<std::string> objection(const Run& /*run*/) const { return std::nullopt; }
  // The same table as JSON, for a tool that has that form.
  virtual void write_json(const Run& /*run*/, const TextSink& /*sink*/) const {}
  // May forget cases that are printed and go to no file, if the footer can do without them.
  virtual void drop_printed(Run& /*run*/) const {}
};

}  // namespace collbench
