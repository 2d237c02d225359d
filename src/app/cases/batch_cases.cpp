// The cases of a collective's program: each layout with each combination of the other settings.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/traffic.hpp"

namespace collbench {
namespace {

// The number identifies the layout's origin: a --sizes option, an entry of a file, a step of the
// sweep or a unit of the model. It is the same for every data type.
struct NumberedLayout {
  std::shared_ptr<const Layout> layout;
  std::size_t number;
};

class CaseBuilder {
 public:
  CaseBuilder(const Request& request, const Inputs& inputs)
      : request_(request),
        inputs_(inputs),
        ranks_(inputs.partition->group_size()),
        dtypes_(dtypes_to_run(request, inputs, list_)),
        roots_(request.roots.all ? numbers_below(ranks_) : request.roots.values),
        batch_{.collective = request.program.collective.value(),
               .allocation = request.allocation,
               .registration = request.registration} {
    if (const int root = std::ranges::max(roots_); root >= ranks_) {
      throw InputError("--root: there is no rank {} in a group of {}; use 0 to {}", root, ranks_,
                       ranks_ - 1);
    }
  }

  CaseList build(std::uint64_t most_sweep_bytes) {
    const std::vector<const LayoutSpec*> specs = layout_specs();
    std::vector<std::uint64_t> steps;
    if (request_.sweep) {
      steps = sweep_bytes(*request_.sweep);
      std::erase_if(steps, [&](std::uint64_t bytes) { return bytes > most_sweep_bytes; });
    }
    require_within_limits(specs.size() + steps.size(), tensors_in(specs, steps.size()));
    for (const DType dtype : inputs_.model ? dtypes_ : std::vector<DType>()) {
      add(dtype, unit_layouts(specs.size() + steps.size(), dtype));
    }
    for (std::size_t number = 0; number < specs.size(); ++number) {
      for (const DType dtype : dtypes_) {
        Layout layout = resolve(*specs[number], dtype, batch_.collective, ranks_);
        add(dtype,
            {{names_.admit(std::move(layout), !specs[number]->name.empty(), dtype), number}});
      }
    }
    for (const DType dtype : dtypes_) {
      add(dtype, sweep_layouts(steps, specs.size(), dtype));
    }
    if (list_.cases.empty()) {
      throw InputError("nothing is left to run: {}; raise -e", list_.notes.front());
    }
    return std::move(list_);
  }

 private:
  // In the order of the command line, with a file's layouts in place of the file. Matrices come
  // last.
  std::vector<const LayoutSpec*> layout_specs() const {
    std::vector<const LayoutSpec*> specs;
    for (const LayoutSpec& given : request_.layouts) {
      for (const LayoutSpec& spec : given.file.empty()
                                        ? std::span(&given, 1)
                                        : std::span(inputs_.layouts_of_file.at(given.file))) {
        specs.push_back(&spec);
      }
    }
    for (const LayoutSpec& matrix : inputs_.matrices) {
      specs.push_back(&matrix);
    }
    return specs;
  }

  // The tensors are counted before the layouts are made, since making them could exhaust memory.
  double tensors_in(const std::vector<const LayoutSpec*>& specs, std::size_t steps) const {
    double tensors = request_.sweep ? static_cast<double>(steps * request_.sweep->tensors) : 0;
    for (const LayoutSpec* const spec : specs) {
      tensors += static_cast<double>(sum_of(spec->items, &SizeItem::tensors));
    }
    return tensors;
  }

  void require_within_limits(std::size_t layouts, double tensors) const {
    double cases_of_a_layout = 1;
    for (const std::size_t choices :
         {dtypes_.size(), request_.reductions.values.size(), roots_.size(),
          most_ways_to_launch(request_.launches), request_.placements.values.size()}) {
      cases_of_a_layout *= static_cast<double>(choices);
    }
    require_few_enough_cases(static_cast<double>(layouts * request_.repetitions) *
                             cases_of_a_layout);
    if (const double total = tensors * cases_of_a_layout; total > kMaxTensorsInAllCases) {
      throw InputError(
          "{:.0f} tensors in all the cases together are past the limit of {}; use "
          "fewer sizes or tensors, or split the run",
          total, kMaxTensorsInAllCases);
    }
  }

  std::vector<NumberedLayout> unit_layouts(std::size_t first_number, DType dtype) {
    std::vector<NumberedLayout> layouts;
    double tensors = 0;
    for (Layout& unit : model_layouts(request_, inputs_, dtype)) {
      tensors += static_cast<double>(unit.sizes.size());
      layouts.push_back(
          {names_.admit(std::move(unit), false, dtype), first_number + layouts.size()});
    }
    require_within_limits(first_number + layouts.size(), tensors);
    return layouts;
  }

  std::vector<NumberedLayout> sweep_layouts(const std::vector<std::uint64_t>& steps,
                                            std::size_t first_number, DType dtype) {
    std::vector<NumberedLayout> layouts;
    std::size_t empty = 0;
    std::uint64_t last_count = 0;
    for (std::size_t step = 0; step < steps.size(); ++step) {
      const Sweep& sweep = *request_.sweep;
      const std::uint64_t count =
          count_for_bytes(steps[step], batch_.collective, dtype, ranks_, sweep.trimmed);
      empty += count == 0 && !sweep.trimmed ? 1 : 0;
      if (std::exchange(last_count, count) != count || sweep.trimmed) {
        const std::vector<TensorSize> sizes(sweep.tensors, count);
        layouts.push_back(
            {names_.admit({derived_name(sizes), sizes}, false, dtype), first_number + step});
      }
    }
    if (empty > 0) {
      list_.notes.push_back(fmt::format(
          "left out {} of the sweep, up to {}: too small to give each rank an element of {}",
          count_of(empty, "size"), count_of(steps[empty - 1], "byte"), info(dtype).name));
    }
    if (const std::size_t repeated = steps.size() - empty - layouts.size(); repeated > 0) {
      list_.notes.push_back(fmt::format(
          "left out {} of the sweep: in whole elements of {}, each equals the one before",
          count_of(repeated, "size"), info(dtype).name));
    }
    return layouts;
  }

  // The layouts are the innermost loop, so that a sweep's rows follow each other in the table.
  void add(DType dtype, std::vector<NumberedLayout> layouts) {
    if (describe(batch_.collective).takes_matrix) {
      for (NumberedLayout& each : layouts) {
        each.layout = std::make_shared<const Layout>(
            with_traffic(*each.layout, request_.traffic, dtype, ranks_));
      }
    }
    batch_.dtype = dtype;
    batch_.wire = request_.wire == dtype ? std::nullopt : request_.wire;
    for (const Reduction reduction : request_.reductions.values) {
      batch_.reduction = reduction;
      for (const int root : roots_) {
        batch_.root = root;
        for (const NumberedLayout& each : layouts) {
          batch_.layout = each.layout;
          message_bytes(batch_.operations(), ranks_);  // Throws if the layout is too large.
          add_ways_to_launch(each.number);
        }
      }
    }
  }

  void add_ways_to_launch(std::size_t layout_number) {
    const bool tunes = request_.tuning != Tuning::none;
    const std::vector<Strategy> strategies =
        tunes ? candidates_of(request_.launches,
                              {.operations = batch_.operations(), .wire = batch_.wire}, ranks_)
              : combinations_of(request_.launches);
    for (const Strategy& strategy : strategies) {
      add_placements(layout_number, strategy, false);
    }
    for (const Strategy& reference : {kGrouped, kContiguous}) {
      if (tunes && std::ranges::count(strategies, reference) == 0) {
        add_placements(layout_number, reference, true);
      }
    }
    comparisons_ += request_.placements.values.size();
  }

  void add_placements(std::size_t layout_number, const Strategy& strategy, bool is_reference) {
    const auto named = [](auto value, bool all) { return all ? -1 : static_cast<int>(value); };
    const auto strategy_number =
        std::ranges::find(kStrategies, strategy.name, &Strategy::name) - kStrategies.begin();
    std::size_t comparison = comparisons_;
    batch_.strategy = strategy;
    for (const Placement placement : request_.placements.values) {
      batch_.placement = placement;
      batch_.may_garble = request_.may_garble && placement == Placement::in_place &&
                          describe(batch_.collective).exchanges;
      const std::array asked_for{named(layout_number, false),
                                 named(batch_.dtype, request_.dtypes.all),
                                 named(batch_.reduction, request_.reductions.all),
                                 named(placement, request_.placements.all),
                                 named(strategy_number, request_.all_strategies)};
      list_.cases.push_back({.kind = batch_,
                             .request = numbers_.emplace(asked_for, numbers_.size()).first->second,
                             .comparison = comparison++,
                             .is_reference = is_reference});
    }
  }

  const Request& request_;
  const Inputs& inputs_;
  CaseList list_;
  int ranks_;
  std::vector<DType> dtypes_;
  std::vector<int> roots_;
  BatchCase batch_;  // The settings that the loops have reached.
  LayoutNames names_;
  // A number for each combination of values that the user has named, with -1 for `all`.
  std::map<std::array<int, 5>, std::size_t> numbers_;
  std::size_t comparisons_ = 0;
};

}  // namespace

CaseList batch_cases(const Request& request, const Inputs& inputs, std::uint64_t most_sweep_bytes) {
  return CaseBuilder(request, inputs).build(most_sweep_bytes);
}

}  // namespace collbench
