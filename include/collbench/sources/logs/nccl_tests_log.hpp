#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/sources/logs/log_table.hpp"
#include "collbench/sources/logs/mixed_jobs.hpp"

namespace collbench {

// Finds nccl-tests' tables among whatever else a job printed.
class NcclTestsReader {
 public:
  explicit NcclTestsReader(BenchmarkLog& log) : log_(log) {}

  // These throw InputError with the cause alone.
  void read(const LogLine& line);
  void end_log();

 private:
  enum class Stage : std::uint8_t { outside, title, settings, rows };

  LogTable& table() { return log_.tables.back(); }
  LogTable& reach(Stage stage, const LogLine& line);
  void read_comment(const LogLine& line);
  void read_settings(const LogLine& line);
  void read_device(const LogLine& line);
  void read_columns(const LogLine& line);
  void read_cells(const LogLine& line);
  std::vector<std::string_view> cells_of(const LogLine& line);
  void end_row();
  void end_table();

  BenchmarkLog& log_;
  MixedJobs mixed_jobs_;
  Stage stage_ = Stage::outside;
  std::optional<CollectiveId> mentioned_;
  std::size_t cells_for_placement_ = 0;
  // NCCL's own messages can break a row into several lines.
  std::vector<std::string> cells_;
  std::size_t row_line_ = 0;
};

}  // namespace collbench
