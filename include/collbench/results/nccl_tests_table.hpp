#pragma once

#include <ctime>

#include "collbench/core/workload/sweep.hpp"
#include "collbench/results/text_table.hpp"

namespace collbench {

// What nccl-tests echoes of its command line, and its verdict on the bandwidth.
struct NcclTestsSettings {
  Sweep sweep;
  std::uint64_t warmups = 0;
  std::uint64_t iterations = 0;
  std::uint64_t checks = 0;
  std::uint64_t graph_launches = 0;
  std::uint64_t threads = 1;
  std::uint64_t gpus = 1;
  std::uint64_t cycles = 1;
  Blocking blocking = Blocking::none;
  std::optional<std::uint64_t> reduced_max_bytes;
  std::optional<double> min_bus_bandwidth;
  std::vector<std::string> command;
  std::time_t started = std::time(nullptr);
};

// The first five columns of a case's row.
struct NcclTestsKey {
  std::uint64_t size;
  std::uint64_t count;
  std::string_view type;
  std::string_view redop;
  int root;
};
NcclTestsKey nccl_tests_key(const CaseId& id);

// A measured case as nccl-tests reports it.
struct NcclTestsFigures {
  double time_us;
  double algbw;
  double busbw;
};
NcclTestsFigures nccl_tests_figures(const CaseRecord& record);
double average_bus_bandwidth(const Run& run);
std::ptrdiff_t cases_with_wrong_data(const Run& run);

// For each rank that is not idle, the number that nccl-tests would print as its group.
std::map<int, int> nccl_tests_groups(const Partition& partition);

// The text of nccl-tests 2.19, for the parsers of that tool. The cases must come in pairs: out of
// place, then in place.
class NcclTestsTable final : public TextTable {
 public:
  NcclTestsTable(CollectiveId collective, const NcclTestsSettings& settings)
      : program_(describe(collective).nccl_tests_name), settings_(settings) {}

  std::string header(const RunInfo& info) const override;
  std::string rows(const Run& run, std::size_t index) const override;
  std::string footer(const Run& run) const override;
  // Like nccl-tests, it objects if the average busbw is more than 10% short of the minimum.
  std::optional<std::string> objection(const Run& run) const override;
  void write_json(const Run& run, const TextSink& sink) const override;
  // It drops cases only with -N, whose results could otherwise fill the memory.
  void drop_printed(Run& run) const override;

 private:
  bool is_right(const Run& run) const;

  std::string_view program_;
  NcclTestsSettings settings_;
};

}  // namespace collbench
