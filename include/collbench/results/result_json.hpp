#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "collbench/results/result.hpp"

namespace collbench {

inline constexpr int kResultFormat = 1;

// The result file of a run that only ever grows. It keeps the text of each case, so that writing
// the file again costs little more than copying it.
class ResultJson {
 public:
  // The whole file, as strict JSON whatever the text in it.
  std::string render(const Run& run);

 private:
  struct CaseText {
    std::size_t family = 0;
    std::size_t repetitions = 0;
    std::string rows;
    std::string entries;
  };

  void update(const Run& run);

  std::map<std::size_t, CaseText> cases_;  // By number.
};

// A run's settings on one line, for a profiler's timeline.
std::string configuration_json(const RunInfo& info, std::span<const CaseId> cases);

// Whether Google Benchmark or collbench writes this key into `context`.
bool is_reserved_context_key(std::string_view key);

}  // namespace collbench
