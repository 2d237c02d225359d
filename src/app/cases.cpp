#include "collbench/app/cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <utility>

#include "collbench/app/model_layouts.hpp"
#include "collbench/app/step_cases.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Enough for each unit of a model to have some.
constexpr std::uint64_t kUncalibratedSlices = 1'000'000;

void require_few_enough_cases(double total) {
  if (total > kMaxCases) {
    throw InputError(
        fmt::format("{:.0f} cases are past the limit of {}; split the run", total, kMaxCases));
  }
}

// A layout, and which --sizes, line of a file, step of the sweep or unit it came from.
struct Origin {
  std::shared_ptr<const Layout> layout;
  std::size_t number;
};

class CaseBuilder {
 public:
  CaseBuilder(const Options& options, const std::shared_ptr<const Partition>& partition)
      : options_(options),
        roots_(options.roots.values),
        partition_(partition),
        ranks_(partition->group_size()),
        batch_{.collective = options.collective,
               .allocation = options.allocation,
               .registration = options.registration} {
    if (options.roots.all) {
      roots_.resize(static_cast<std::size_t>(ranks_));
      std::iota(roots_.begin(), roots_.end(), 0);
    }
    if (const int root = std::ranges::max(roots_); root >= ranks_) {
      throw InputError(fmt::format("--root: there is no rank {} in a group of {}; use 0 to {}",
                                   root, ranks_, ranks_ - 1));
    }
  }

  CaseList build() {
    const std::vector<std::uint64_t> steps =
        options_.sweep ? sweep_bytes(*options_.sweep) : std::vector<std::uint64_t>();
    require_within_limit(options_.layouts.size() + steps.size());
    require_room_for(tensors_given(steps.size()));
    for (const DType dtype : options_.model ? options_.dtypes.values : std::vector<DType>()) {
      add(dtype, unit_layouts(options_.layouts.size() + steps.size(), dtype));
    }
    for (std::size_t number = 0; number < options_.layouts.size(); ++number) {
      const LayoutSpec& spec = options_.layouts[number];
      for (const DType dtype : options_.dtypes.values) {
        add(dtype, {{names_.admit(resolve(spec, dtype, batch_.collective, ranks_),
                                  !spec.name.empty(), dtype),
                     number}});
      }
    }
    for (const DType dtype : options_.dtypes.values) {
      add(dtype, sweep_layouts(steps, dtype));
    }
    if (list_.cases.empty()) {
      throw InputError(fmt::format("nothing is left to run: {}; raise -e", list_.warnings.front()));
    }
    return std::move(list_);
  }

 private:
  // Counted before the layouts are made, since they are what takes the memory.
  double tensors_given(std::size_t steps) const {
    double tensors = options_.sweep ? static_cast<double>(steps * options_.sweep->tensors) : 0;
    for (const LayoutSpec& spec : options_.layouts) {
      for (const SizeItem& item : spec.items) {
        tensors += static_cast<double>(item.tensors);
      }
    }
    return tensors;
  }

  void require_room_for(double tensors) const {
    if (const double total = tensors * cases_of_a_layout(); total > kMaxTensorsInAllCases) {
      throw InputError(
          fmt::format("{:.0f} tensors in all the cases together are past the limit of {}; use "
                      "fewer sizes or tensors, or split the run",
                      total, kMaxTensorsInAllCases));
    }
  }

  void require_within_limit(std::size_t layouts) const {
    require_few_enough_cases(static_cast<double>(layouts * options_.repetitions) *
                             cases_of_a_layout());
  }

  double cases_of_a_layout() const {
    double total = 1;
    for (const std::size_t choices :
         {options_.dtypes.values.size(), options_.reductions.values.size(), roots_.size(),
          most_ways_to_launch(options_.launches), options_.placements.values.size()}) {
      total *= static_cast<double>(choices);
    }
    return total;
  }

  // They are numbered after all the others.
  std::vector<Origin> unit_layouts(std::size_t others, DType dtype) {
    std::vector<Origin> layouts;
    double tensors = 0;
    for (Layout& unit : model_layouts(options_, dtype, ranks_)) {
      require_room_for(tensors += static_cast<double>(unit.sizes.size()));
      layouts.push_back({names_.admit(std::move(unit), false, dtype), others + layouts.size()});
    }
    require_within_limit(others + layouts.size());
    return layouts;
  }

  std::vector<Origin> sweep_layouts(const std::vector<std::uint64_t>& steps, DType dtype) {
    std::vector<Origin> layouts;
    std::size_t empty = 0;
    std::uint64_t last_count = 0;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const Sweep& sweep = *options_.sweep;
      const std::uint64_t count =
          count_for_bytes(steps[step], batch_.collective, dtype, ranks_, sweep.trimmed);
      empty += count == 0 && !sweep.trimmed ? 1 : 0;
      if (std::exchange(last_count, count) != count || sweep.trimmed) {
        const std::vector<TensorSize> sizes(sweep.tensors, count);
        layouts.push_back({names_.admit({derived_name(sizes), sizes}, false, dtype),
                           options_.layouts.size() + step});
      }
    }
    if (empty > 0) {
      list_.warnings.push_back(fmt::format(
          "left out {} of the sweep, up to {}: too small to give each rank an element of {}",
          count_of(empty, "size"), count_of(steps[empty - 1], "byte"), info(dtype).name));
    }
    if (const std::size_t repeated = steps.size() - empty - layouts.size(); repeated > 0) {
      list_.warnings.push_back(fmt::format(
          "left out {} of the sweep: in whole elements of {}, each equals the one before",
          count_of(repeated, "size"), info(dtype).name));
    }
    return layouts;
  }

  // A sweep's sizes stay together, as a curve.
  void add(DType dtype, const std::vector<Origin>& layouts) {
    batch_.dtype = dtype;
    batch_.wire = options_.wire == dtype ? std::nullopt : options_.wire;
    for (const Reduction reduction : options_.reductions.values) {
      batch_.reduction = reduction;
      for (const int root : roots_) {
        batch_.root = root;
        for (const Origin& origin : layouts) {
          batch_.layout = origin.layout;
          message_bytes(batch_.operations(), ranks_);  // It refuses a layout that is too large.
          add_ways_to_launch(origin.number);
        }
      }
    }
  }

  void add_ways_to_launch(std::size_t origin) {
    if (options_.tuning == Tuning::none) {
      for (const Strategy& strategy : combinations_of(options_.launches)) {
        add_placements(origin, strategy, false);
      }
    } else {
      const std::vector<Strategy> candidates = candidates_of(
          options_.launches, {.operations = batch_.operations(), .wire = batch_.wire}, ranks_);
      for (const Strategy& strategy : candidates) {
        add_placements(origin, strategy, false);
      }
      for (const Strategy& reference : {kGrouped, kContiguous}) {
        if (std::ranges::count(candidates, reference) == 0) {
          add_placements(origin, reference, true);
        }
      }
    }
    comparisons_ += options_.placements.values.size();
  }

  void add_placements(std::size_t origin, const Strategy& strategy, bool is_reference) {
    batch_.strategy = strategy;
    const auto family =
        std::ranges::find(kStrategies, strategy.name, &Strategy::name) - kStrategies.begin();
    std::size_t comparison = comparisons_;
    for (const Placement placement : options_.placements.values) {
      batch_.placement = placement;
      const std::array<int, 5> named{
          static_cast<int>(origin), options_.dtypes.all ? -1 : static_cast<int>(batch_.dtype),
          options_.reductions.all ? -1 : static_cast<int>(batch_.reduction),
          options_.placements.all ? -1 : static_cast<int>(placement),
          options_.all_strategies ? -1 : static_cast<int>(family)};
      batch_.may_garble = options_.compat && placement == Placement::in_place &&
                          describe(batch_.collective).exchanges;
      list_.cases.push_back({.kind = batch_,
                             .partition = partition_,
                             .pacing = options_.pacing,
                             .overlap_us = options_.overlap_us,
                             .request = requests_.emplace(named, requests_.size()).first->second,
                             .comparison = comparison++,
                             .is_reference = is_reference});
    }
  }

  const Options& options_;
  std::vector<int> roots_;
  std::shared_ptr<const Partition> partition_;
  int ranks_;
  BatchCase batch_;
  LayoutNames names_;
  std::map<std::array<int, 5>, std::size_t> requests_;
  std::size_t comparisons_ = 0;
  CaseList list_;
};

// Google Benchmark's rules: `all` keeps everything, and a leading `-` turns the filter round.
void apply_filter(std::vector<Case>& cases, const std::string& filter) {
  if (filter.empty() || filter == "all") {
    return;
  }
  const bool inverted = filter.starts_with('-');
  try {
    const std::regex pattern(filter.substr(inverted ? 1 : 0), std::regex::extended);
    std::erase_if(cases, [&](const Case& each) {
      return std::regex_search(name_of(each), pattern) == inverted;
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

void warn_of_unaligned_shards(CaseList& list) {
  constexpr std::size_t kMostShown = 4;
  std::set<const Layout*> seen;
  std::vector<std::string> shown;
  for (const Case& each : list.cases) {
    const CaseId id = identify(each);
    if (id.unaligned_tensors > 0 && seen.insert(id.layout.get()).second &&
        shown.size() < kMostShown) {
      shown.push_back(fmt::format("{} in {} ({} of {})", quote(id.layout->name),
                                  info(id.wire.value_or(id.dtype)).name, id.unaligned_tensors,
                                  count_of(id.layout->sizes.size(), "tensor")));
    }
  }
  if (!seen.empty()) {
    list.warnings.push_back(fmt::format(
        "some shards are not multiples of {} bytes, which can slow NCCL greatly; nccl-tests trims "
        "them, and padding avoids it: {}{}",
        kShardAlignment, fmt::join(shown, ", "),
        seen.size() > shown.size() ? fmt::format(" and {} more", seen.size() - shown.size()) : ""));
  }
}

}  // namespace

CaseList select_cases(const Options& options, const std::shared_ptr<const Partition>& partition) {
  CaseList list = options.runs_steps ? CaseList{step_cases(options, partition)}
                                     : CaseBuilder(options, partition).build();
  require_few_enough_cases(static_cast<double>(list.cases.size() * options.repetitions));
  apply_filter(list.cases, options.filter);
  for (std::size_t number = 0; number < list.cases.size(); ++number) {
    list.cases[number].number = number;
    list.cases[number].load.compute_slices = options.overlap_us ? kUncalibratedSlices : 0;
  }
  warn_of_unaligned_shards(list);
  return list;
}

}  // namespace collbench
