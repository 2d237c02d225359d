#include "collbench/results/model_totals.hpp"

#include <fmt/format.h>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {

std::vector<ModelTotal> model_totals(const Run& run) {
  std::vector<ModelTotal> totals;
  std::map<std::pair<std::string, std::size_t>, std::size_t> places;
  for (const CaseRecord& result : run.cases) {
    const auto& part = result.id.layout->part_of_model;
    if (!part || !result.is_ok()) {
      continue;
    }
    ModelTotal empty{result.id, result.repetition};
    empty.id.layout = std::make_shared<const Layout>(Layout{part->model, {}, part});
    empty.id.bytes = 0;
    empty.id.bus_bytes = 0;
    const std::size_t place =
        places.try_emplace({name_of(empty.id), result.repetition}, totals.size()).first->second;
    ModelTotal& total = place == totals.size() ? totals.emplace_back(empty) : totals[place];
    total.units += part->units;
    total.id.bytes += part->units * result.id.bytes;
    total.id.bus_bytes += static_cast<double>(part->units) * result.id.bus_bytes;
    total.time_us += static_cast<double>(part->units) * result.communication_us();
  }
  std::erase_if(totals, [](const ModelTotal& total) {
    return total.units < total.id.layout->part_of_model->units_in_model;
  });
  return totals;
}

std::vector<std::string> model_total_lines(const Run& run) {
  std::vector<std::string> lines;
  for (const ModelTotal& total : model_totals(run)) {
    lines.push_back(fmt::format("model total of {}: {} us{} for {} and {} bytes; busbw {} GB/s",
                                name_of(total.id), figure(total.time_us),
                                total.id.is_default("overlap") ? "" : " of communication alone",
                                count_of(total.units, "unit"), total.id.bytes,
                                figure(bus_bandwidth(total.id, total.time_us))));
  }
  if (lines.empty() && std::ranges::any_of(run.cases, [](const CaseRecord& result) {
        return result.id.layout->part_of_model.has_value();
      })) {
    lines.emplace_back("no model total: not every unit was measured");
  }
  return lines;
}

}  // namespace collbench
