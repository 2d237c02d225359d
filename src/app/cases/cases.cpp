#include "collbench/app/cases/cases.hpp"

#include <fmt/format.h>

#include <regex>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Stands in for the amount of compute until that is calibrated, so that plans can be checked and
// printed. It is large enough to give each unit of a model some.
constexpr std::uint64_t kUncalibratedSlices = 1'000'000;

// Google Benchmark's rules: `all` keeps everything, and a leading `-` inverts the filter.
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
    throw InputError("--benchmark_filter: {} is not an extended regular expression: {}",
                     quote(filter), error.what());
  }
  if (cases.empty()) {
    throw InputError(
        "--benchmark_filter: {} selects no case; --benchmark_list_tests alone shows the names",
        quote(filter));
  }
}

void note_unaligned_shards(CaseList& list) {
  constexpr std::size_t kMostShown = 4;
  std::set<const Layout*> seen;
  std::vector<std::string> layouts;
  for (const Case& each : list.cases) {
    const auto* const batch = std::get_if<BatchCase>(&each.kind);
    const std::uint64_t unaligned =
        batch != nullptr ? count_unaligned(operations_on_wire(each)) : 0;
    if (unaligned > 0 && seen.insert(batch->layout.get()).second) {
      layouts.push_back(fmt::format("{} in {} ({} of {})", quote(batch->layout->name),
                                    info(batch->wire.value_or(batch->dtype)).name, unaligned,
                                    count_of(batch->layout->sizes.size(), "tensor")));
    }
  }
  if (!layouts.empty()) {
    list.notes.push_back(fmt::format(
        "some shards are not multiples of {} bytes, which can slow NCCL greatly; nccl-tests trims "
        "them, and padding avoids it: {}",
        kShardAlignment, first_few(layouts, kMostShown)));
  }
}

}  // namespace

void require_few_enough_cases(double total) {
  if (total > kMaxCases) {
    throw InputError("{:.0f} cases are past the limit of {}; split the run", total, kMaxCases);
  }
}

CaseList select_cases(const Request& request, const Inputs& inputs, const LibraryControls* controls,
                      std::uint64_t most_sweep_bytes) {
  CaseList list = request.program.collective ? batch_cases(request, inputs, most_sweep_bytes)
                  : inputs.traced_step       ? trace_cases(request, inputs)
                                             : step_cases(request, inputs);
  if (request.forces_library() && !request.tuning_folder) {
    list.cases = with_library_choices(list.cases, request, *controls);
  }
  require_few_enough_cases(static_cast<double>(list.cases.size() * request.repetitions));
  for (Case& each : list.cases) {
    // Throws if the case is too large.
    message_bytes(operations_on_wire(each), inputs.partition->group_size());
    each.partition = inputs.partition;
    each.pacing = request.pacing;
    each.overlap_us = request.overlap_us;
    each.load.compute_slices = request.overlap_us ? kUncalibratedSlices : 0;
  }
  apply_filter(list.cases, request.filter);
  for (std::size_t number = 0; number < list.cases.size(); ++number) {
    list.cases[number].number = number;
  }
  list.notes.insert(list.notes.begin(), inputs.notes.begin(), inputs.notes.end());
  note_unaligned_shards(list);
  return list;
}

BatchCase lone_batch(const Request& request, CollectiveId collective, const char* usual_size) {
  const LayoutSpec spec =
      request.layouts.empty() ? parse_layout(usual_size) : request.layouts.front();
  BatchCase batch{.collective = collective, .dtype = request.dtypes.values.front()};
  batch.layout = std::make_shared<const Layout>(resolve(spec, batch.dtype, collective, 2));
  if (message_bytes(batch.operations(), 2) == 0) {
    throw InputError("--sizes: a transfer of 0 bytes has no bandwidth; use a size such as 4MiB");
  }
  return batch;
}

CaseList transfer_case(const Request& request, std::shared_ptr<const Partition> pairs,
                       bool on_gpus) {
  const BatchCase transfer =
      lone_batch(request, CollectiveId::broadcast, on_gpus ? kGpuTransfer : kHostTransfer);
  return {{{.kind = LinkCase{transfer}, .partition = std::move(pairs)}}, request.notes};
}

std::string sizes_text(const std::vector<Operation>& operations) {
  return format_sizes(mapped(operations, &Operation::size));
}

}  // namespace collbench
