#pragma once

#include <cstddef>
#include <optional>

#include "collbench/sources/logs/log_table.hpp"

namespace collbench {

// Finds the tables of the OSU micro-benchmarks among whatever else a job printed.
class OsuReader {
 public:
  explicit OsuReader(BenchmarkLog& log) : log_(log) {}

  // Throws InputError with the cause alone.
  void read(const LogLine& line);

 private:
  void read_title(const LogLine& line);
  void read_datatype(const LogLine& line);
  void read_row(const LogLine& line);

  BenchmarkLog& log_;
  std::optional<DType> dtype_;
  std::size_t columns_ = 0;  // Those up to `Validation`; 0 before the header.
  bool is_full_ = false;
  bool validates_ = false;
};

}  // namespace collbench
