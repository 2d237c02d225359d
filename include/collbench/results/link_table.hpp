#pragma once

#include "collbench/results/text_table.hpp"

namespace collbench {

// The matrices of bench_links, and what is slow in them.
class LinkTable final : public TextTable {
 public:
  // Any one of the run's transfers.
  explicit LinkTable(CaseId transfer) : transfer_(std::move(transfer)) {}

  std::string header(const RunInfo& info) const override;
  std::string rows(const Run& /*run*/, std::size_t /*index*/) const override { return ""; }
  std::string footer(const Run& run) const override;
  std::vector<std::string> findings(const Run& run) const override;

 private:
  CaseId transfer_;
};

}  // namespace collbench
