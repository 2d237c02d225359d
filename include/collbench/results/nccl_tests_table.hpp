#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collbench/results/text_table.hpp"
#include "collbench/workload/sweep.hpp"

namespace collbench {

// What nccl-tests echoes of its command line, and its verdict on the bandwidth.
struct NcclTestsSettings {
  Sweep sweep;
  std::uint64_t warmups = 0;
  std::uint64_t iterations = 0;
  std::uint64_t checks = 0;
  std::uint64_t graph_launches = 0;
  std::optional<std::uint64_t> reduced_max_bytes;
  std::optional<double> min_bus_bandwidth;
};

// The text of nccl-tests 2.19, for the parsers of that tool. The cases must come in pairs: out of
// place, then in place.
class NcclTestsTable final : public TextTable {
 public:
  NcclTestsTable(CollectiveId collective, const NcclTestsSettings& settings)
      : program_(describe(collective).nccl_tests_name), settings_(settings) {}

  std::string header(const RunInfo& info) const override;
  std::string rows(const Run& run, std::size_t result) const override;
  std::string footer(const Run& run) const override;
  // If the average over the cases is more than 10% short of the minimum, as in nccl-tests.
  std::optional<std::string> objection(const Run& run) const override;

 private:
  std::string_view program_;
  NcclTestsSettings settings_;
};

}  // namespace collbench
