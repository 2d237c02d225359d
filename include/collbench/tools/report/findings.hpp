// What a report says in words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/tools/report/sections.hpp"

namespace collbench {

// In the order of the page.
enum class Topic : std::uint8_t {
  change,
  regression,
  failed,
  slow,
  cliff,
  best,
  result,
  warning,
  note
};

class Findings {
 public:
  // What holds for several runs is said once, after all their labels.
  void add(Topic topic, const ReportRun* run, std::string text);

  std::string html() const;

 private:
  struct Finding {
    std::string text;
    std::vector<std::string_view> runs;

    std::string html() const;
  };

  std::map<Topic, std::vector<Finding>> by_topic_;
  std::map<std::pair<Topic, std::string>, std::size_t> places_;
};

void find_best_launches(const ReportRun& run, Findings& findings);
// Hosts, links, ranks and groups.
void find_slow_parts(const ReportRun& run, Findings& findings);
void find_cliffs(const ReportRun& run, Findings& findings);
void find_largest_scales(ReportRuns runs, Findings& findings);

}  // namespace collbench
