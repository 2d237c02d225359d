// Published nccl-tests logs, in the working directory: given a row's count and times, our formulas
// must give its size, algbw and busbw.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "collbench/results/metrics.hpp"
#include "collbench/workload/sweep.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

std::optional<CollectiveId> collective_in(std::string_view text) {
  std::optional<CollectiveId> found;
  for (const Collective& each : collectives()) {
    const std::string_view name = each.nccl_tests_name.substr(0, each.nccl_tests_name.rfind('_'));
    // `reduce` is also a part of two longer names.
    if (text.find(name) != std::string_view::npos && !found) {
      found = each.id;
    }
  }
  return found;
}

double half_a_digit(const std::string& number) {
  const auto point = number.find('.');
  return 0.5001 *
         std::pow(10.0, point == std::string::npos
                            ? 0
                            : static_cast<double>(point + 1) - static_cast<double>(number.size()));
}

void check_half_row(const CaseId& id, std::span<const std::string> cells) {
  const double time = std::stod(cells[0]);
  const double slack = half_a_digit(cells[0]);
  std::size_t column = 1;
  for (const auto bandwidth : {algorithm_bandwidth, bus_bandwidth}) {
    const double printed = std::stod(cells[column]);
    EXPECT_GE(printed + half_a_digit(cells[column]), bandwidth(id, time + slack).value());
    EXPECT_LE(printed - half_a_digit(cells[column]), bandwidth(id, time - slack).value());
    ++column;
  }
}

int check_log(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  CaseId id{.collective = collective_in(name).value_or(CollectiveId::allreduce),
            .ranks = std::stoi(name.substr(name.rfind("_0") + 1))};
  std::ifstream log(path);
  int rows = 0;
  for (std::string line; std::getline(log, line);) {
    if (line.find("test starting") != std::string::npos) {
      id.collective = collective_in(line).value();
    }
    // After the launcher's prefix, if there is one.
    std::istringstream words(line.substr(line.find(':') + 1));
    const std::vector<std::string> cells{std::istream_iterator<std::string>(words), {}};
    if (cells.size() < 11 || !parse_digits(cells[0]) || !parse_digits(cells[1])) {
      continue;
    }
    SCOPED_TRACE(testing::Message() << name << ": " << line);
    id.dtype = parse_dtype(cells[2]);
    const std::uint64_t count = std::stoull(cells[1]);
    id.bytes = message_bytes(batch_of({id.collective, id.dtype}, {count}), id.ranks);
    EXPECT_EQ(std::to_string(id.bytes), cells[0]);
    EXPECT_EQ(count_for_bytes(id.bytes, id.collective, id.dtype, id.ranks, false), count);
    check_half_row(id, std::span(cells).last(8));
    check_half_row(id, std::span(cells).last(4));
    ++rows;
  }
  return rows;
}

TEST(RealLogs, OurFormulasGiveEveryRow) {
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with("nccl")) {
      const int rows = check_log(entry.path());
      std::printf("%s: %d rows\n", name.c_str(), rows);
      EXPECT_EQ(rows == 0, name.find("failed") != std::string::npos) << name;
    }
  }
}

}  // namespace
}  // namespace collbench
