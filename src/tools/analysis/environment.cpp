#include "collbench/tools/analysis/environment.hpp"

namespace collbench {
namespace {

constexpr auto kFirstKeys =
    std::to_array<std::string_view>({"backend", "hosts", "devices", "ranks", "nccl_version",
                                     "mpi_version", "timing", "imported_from", "date"});
constexpr auto kUnstableKeys = std::to_array<std::string_view>(
    {"date", "command_line", "executable", "backend_reason", "source_file"});

std::string joined_in_short(const std::set<std::string>& items, std::string_view separator,
                            std::size_t most) {
  const std::string shown = first_few({items.begin(), items.end()}, most, separator);
  // The hash tells apart lists that differ only in what is cut.
  return items.size() <= most
             ? shown
             : fmt::format("{} (#{:08x})", shown, fingerprint(joined(items, separator)));
}

std::map<std::string, std::string> facts_of(const Run& run) {
  constexpr std::size_t kMostNamed = 16;
  std::map<std::string, std::string> facts(run.info.context.begin(), run.info.context.end());
  // Google Benchmark writes these keys, and they do not affect the times.
  for (const char* key : {"library_build_type", "library_version", "host_name"}) {
    facts.erase(key);
  }
  const std::vector<std::string> devices = mapped(run.info.ranks, &RankInfo::device);
  if (!run.info.ranks.empty()) {
    facts["hosts"] = joined_in_short(hosts_of(run.info.ranks), ", ", kMostNamed);
    facts["devices"] = joined_in_short({devices.begin(), devices.end()}, ", ", kMostNamed);
    facts["ranks"] = std::to_string(run.info.ranks.size());
  }
  return facts;
}

}  // namespace

bool EnvironmentRow::differs() const {
  return std::ranges::count(kUnstableKeys, key) == 0 &&
         std::ranges::count(values, values.front()) != std::ssize(values);
}

std::vector<EnvironmentRow> environment_of(std::span<const RunSet* const> sets) {
  constexpr std::size_t kMostValues = 4;
  struct Seen {
    std::set<std::string> values;
    std::size_t launches = 0;
  };
  std::map<std::string, std::vector<Seen>> seen;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const Run& run : sets[set]->runs()) {
      for (const auto& fact : facts_of(run)) {
        Seen& known = seen.try_emplace(fact.first, sets.size()).first->second[set];
        known.values.insert(fact.second);
        ++known.launches;
      }
    }
  }
  std::vector<EnvironmentRow> rows;
  for (auto& fact : seen) {
    EnvironmentRow& row = rows.emplace_back(EnvironmentRow{fact.first});
    for (Seen& known : fact.second) {
      if (known.launches < sets[row.values.size()]->runs().size()) {
        known.values.insert(kNotSet);
      }
      row.values.push_back(joined_in_short(known.values, " | ", kMostValues));
    }
  }
  std::ranges::stable_sort(
      rows, {}, [](const EnvironmentRow& row) { return std::ranges::find(kFirstKeys, row.key); });
  return rows;
}

}  // namespace collbench
