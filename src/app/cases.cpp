#include "collbench/app/cases.hpp"

#include <fmt/format.h>

#include <map>
#include <regex>
#include <set>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/limits.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

// Keeps layout names unique among those of one data type.
class LayoutNames {
 public:
  Layout admit(const LayoutSpec& spec, DType dtype) {
    Layout layout = resolve(spec, dtype);
    if (spec.name.empty()) {
      // The same sizes may come again, perhaps written another way.
      if (const int uses = ++derived_[{dtype, layout.name}]; uses > 1) {
        layout.name += fmt::format("#{}", uses);
      }
    }
    if (!taken_.emplace(dtype, layout.name).second) {
      throw InputError(
          fmt::format("two layouts are called {}; give each its own name", quote(layout.name)));
    }
    return layout;
  }

 private:
  std::map<std::pair<DType, std::string>, int> derived_;
  std::set<std::pair<DType, std::string>> taken_;
};

void add_variants(std::vector<Case>& cases, const Options& options, CaseId id) {
  for (Strategy strategy : options.strategies) {
    strategy.lanes = options.streams;
    strategy.recorded = options.graph;
    id.strategy = strategy.name;
    id.streams = strategy.lanes;
    id.graph = strategy.recorded;
    for (const Placement placement : options.placements) {
      id.placement = placement;
      cases.push_back({id, strategy});
    }
  }
}

std::vector<Case> all_cases(const Options& options, int ranks) {
  const std::uint64_t total = options.layouts.size() * options.dtypes.size() *
                              options.strategies.size() * options.placements.size();
  if (total * options.repetitions > kMaxCases) {
    throw InputError(fmt::format("{} cases are past the limit of {}; split the run",
                                 total * options.repetitions, kMaxCases));
  }
  std::vector<Case> cases;
  LayoutNames names;
  for (const LayoutSpec& spec : options.layouts) {
    for (const DType dtype : options.dtypes) {
      const auto layout = std::make_shared<const Layout>(names.admit(spec, dtype));
      add_variants(
          cases, options,
          {.collective = options.collective,
           .layout = layout,
           .dtype = dtype,
           .ranks = ranks,
           .allocation = options.allocation,
           .bytes = message_bytes(batch_of(options.collective, dtype, layout->counts), ranks)});
    }
  }
  return cases;
}

// Google Benchmark's rules: `all` keeps everything, and a leading `-` turns the filter round.
void apply_filter(std::vector<Case>& cases, const std::string& filter) {
  if (filter.empty() || filter == "all") {
    return;
  }
  const bool inverted = filter.starts_with('-');
  try {
    const std::regex pattern(filter.substr(inverted ? 1 : 0), std::regex::extended);
    std::erase_if(cases, [&](const Case& each) {
      return std::regex_search(name_of(each.id), pattern) == inverted;
    });
  } catch (const std::regex_error& error) {
    throw InputError(fmt::format("--benchmark_filter: {} is not an extended regular expression: {}",
                                 quote(filter), error.what()));
  }
  if (cases.empty()) {
    throw InputError(fmt::format(
        "--benchmark_filter: {} selects no case; --benchmark_list_tests alone shows the names",
        quote(filter)));
  }
}

}  // namespace

std::vector<Case> select_cases(const Options& options, int ranks) {
  std::vector<Case> cases = all_cases(options, ranks);
  apply_filter(cases, options.filter);
  return cases;
}

}  // namespace collbench
