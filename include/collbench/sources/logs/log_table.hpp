// What a benchmark's log says, before anything is inferred from it.
#pragma once

#include <map>

#include "collbench/core/workload/workload.hpp"
#include "collbench/results/result.hpp"
#include "collbench/sources/logs/log_line.hpp"

namespace collbench {

// One placement of one row.
struct LoggedTime {
  Placement placement = Placement::out_of_place;
  std::optional<double> time_us;  // Empty if the row breaks off, or shows N/A.
  std::optional<double> algbw;
  std::optional<double> busbw;
  std::optional<double> wrong;  // Elements; in an `error` column, the largest difference.
  // How far rounding may have moved each bandwidth: 0.005 for two decimals.
  double algbw_rounding = 0;
  double busbw_rounding = 0;
};

struct LoggedRow {
  std::size_t line = 0;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;  // OSU prints none.
  DType dtype = DType::float32;
  std::optional<Reduction> reduction;
  std::optional<int> root;
  std::size_t iterations = 0;  // If the row says.
  std::vector<LoggedTime> times;
};

// No host has more. It bounds the devices that a damaged log can imply.
inline constexpr std::uint64_t kMostGpusOfAHost = 128;

struct LoggedDevice {
  RankInfo info;
  std::uint64_t group = 0;
  std::uint64_t number = 0;  // Among its host's GPUs.
};

struct LogTable {
  std::size_t line = 0;
  TimingMethod method = TimingMethod::nccl_tests;
  std::string tool;  // With its version.
  std::string backend;
  std::string title;                       // The test's own name for itself, if it has one.
  std::optional<CollectiveId> collective;  // The one that the title names, if it is one of ours.
  std::optional<CollectiveId> mentioned;   // The one that a command before the table names.
  std::map<std::uint64_t, LoggedDevice> devices;  // By rank.
  bool is_trimmed = false;  // Some of the devices were not listed, and follow from the others.
  std::uint64_t iterations = 0;
  bool is_one_size = false;
  bool graph = false;
  KeyValues other_settings;  // They end the name of each case.
  bool has_redop_column = false;
  bool has_root_column = false;
  bool counts_wrong = true;    // False for the `error` column of old versions.
  bool splits_evenly = false;  // OSU's Reduce_scatter_block.
  std::vector<LoggedRow> rows;
  std::optional<bool> passed;  // The verdict in the table's summary.
  bool is_cut_short = false;
  std::string failure;  // The first line that reports one.

  // False if its title names a test that collbench lacks.
  bool is_supported() const { return title.empty() || collective.has_value(); }
  // Takes nccl-tests' -m and -u.
  void set_calls(std::uint64_t aggregated, std::uint64_t offset);
};

struct BenchmarkLog {
  std::vector<LogTable> tables;
  KeyValues context;
  std::vector<Warning> timing_warnings;
  std::size_t rows = 0;

  // Both throw InputError past the limit on cases.
  LogTable& begin_table(const LogLine& line, TimingMethod method);
  void add_row(LoggedRow row);

  // A key that has several values lists them.
  void record(std::string_view key, std::string_view value);
  // Takes NCCL's code for a version, such as 22803.
  void record_nccl_version(std::uint64_t code);
  void leave_out(std::size_t line, std::string_view cause);
  void leave_out(std::string_view place, std::string_view cause);
};

}  // namespace collbench
