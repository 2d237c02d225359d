#include "collbench/sources/logs/nccl_tests_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/logs/job_endings.hpp"
#include "collbench/sources/logs/listed_ranks.hpp"
#include "collbench/sources/logs/nccl_tests_row.hpp"

namespace collbench {
namespace {

// `host:pid:tid`, which may be stuck to the end of a cell. Returns that cell.
std::string_view cell_before_host(std::string_view word, const LogTable& table) {
  word = word.substr(0, word.find(':'));
  for (const auto& device : table.devices) {
    if (word.ends_with(device.second.info.host)) {
      return word.substr(0, word.size() - device.second.info.host.size());
    }
  }
  return word.substr(0, word.starts_with("N/A") ? 3 : word.find_first_not_of("-.0123456789"));
}

}  // namespace

void NcclTestsReader::read(const LogLine& line) {
  if (stage_ != Stage::outside && table().method != TimingMethod::nccl_tests) {
    stage_ = Stage::outside;  // Another tool's table has begun.
    cells_.clear();
  }
  if (line.is_comment()) {
    return read_comment(line);
  }
  if (stage_ != Stage::outside && table().failure.empty() && reports_a_test_failure(line)) {
    table().failure = fmt::format("line {} says {}", line.number(), quote(line.text()));
  }
  if (line.has("_perf")) {
    mentioned_ = program_in(line);
  }
  if (stage_ == Stage::rows) {
    read_cells(line);
  }
}

void NcclTestsReader::end_log() {
  end_table();
  mixed_jobs_.require_none();
}

void NcclTestsReader::end_table() {
  end_row();
  if (std::exchange(stage_, Stage::outside) != Stage::outside) {
    table().is_cut_short = !table().passed.has_value();
    restore_trimmed_devices(table());
  }
}

// Versions differ in the line that they start with, and an excerpt can start anywhere.
LogTable& NcclTestsReader::reach(Stage stage, const LogLine& line) {
  if (stage_ == Stage::outside || stage_ > stage) {
    end_table();
    LogTable& table = log_.begin_table(line, TimingMethod::nccl_tests);
    table.tool = "nccl-tests";
    table.backend = "nccl";
    table.mentioned = std::exchange(mentioned_, std::nullopt);
  }
  stage_ = stage;
  return table();
}

void NcclTestsReader::read_comment(const LogLine& line) {
  if (line.has(" nccl-tests version ")) {
    end_table();
    reach(Stage::title, line).tool = fmt::format("nccl-tests {}", line.word_after("version"));
  } else if (line.has(" --compat nccl-tests; back end ")) {
    end_table();
    reach(Stage::title, line).tool = fmt::format("collbench {}", line.word_after("collbench"));
    table().backend = lower_case(line.word_after("back end"));
  } else if (line.has(" collective test starting: ")) {
    reach(Stage::title, line).title = line.word_after("starting:");
    table().collective = program_in(line);
  } else if (line.has(" nthread ") && line.has(" ngpus ")) {
    read_settings(line);
  } else if (line.has(" blocking enabled") && stage_ == Stage::settings) {
    table().other_settings.emplace_back("blocking", line.has(" no barrier") ? "2"
                                                    : line.has(" outer ")   ? "3"
                                                                            : "1");
  } else if (line.has(" rank ") && line.has(" pid ")) {
    read_device(line);
  } else if (line.has(" size count type ") && line.has(" busbw ")) {
    read_columns(line);
  } else if (line.has(" out of bounds values")) {
    mixed_jobs_.see_summary(stage_ == Stage::rows, line.number());
    if (stage_ == Stage::rows) {
      table().passed = !line.has(" failed ");
      end_table();
    }
  }
}

void NcclTestsReader::read_settings(const LogLine& line) {
  if (stage_ == Stage::settings) {
    end_table();
  }
  LogTable& table = reach(Stage::settings, line);
  const auto number_after = [&](std::string_view phrase) {
    return parse_digits(line.word_after(phrase)).value_or(0);
  };
  table.iterations = number_after(fmt::format("iters: {} iters:", line.word_after("iters:")));
  table.is_one_size = number_after("minbytes") == number_after("maxbytes");
  table.graph = number_after("graph:") > 0;
  table.set_calls(number_after("agg iters:"), number_after("unalign:"));
}

void NcclTestsReader::read_device(const LogLine& line) {
  const auto rank = parse_digits(line.word_after("rank"));
  const auto device = line.words_after("device");
  if (!rank || *rank >= kMaxRanks || device.size() < 2 || line.word_after("on").empty()) {
    return;
  }
  auto& devices = reach(Stage::settings, line).devices;
  mixed_jobs_.see_rank(*rank, devices.contains(*rank), line.number());
  devices[*rank] = {{std::string(line.word_after("on")), joined(device.subspan(2), " ")},
                    parse_digits(line.word_after("group")).value_or(0),
                    parse_digits(device.front()).value_or(0)};
}

void NcclTestsReader::read_columns(const LogLine& line) {
  if (line.has(" cputime ")) {
    line.refuse("the table has CPU times, and not the collective's; run the test without -C");
  }
  if (stage_ == Stage::rows) {
    end_table();
  }
  LogTable& table = reach(Stage::rows, line);
  table.has_redop_column = line.has(" redop ");
  table.has_root_column = line.has(" root ");
  table.counts_wrong = !line.has(" error ");
  // Each placement starts with its time. Other words may follow the last column.
  const auto after = line.words_after("time");
  const auto second = std::ranges::find(after, "time", lower_case);
  cells_for_placement_ =
      second == after.end() ? 0 : static_cast<std::size_t>(second - after.begin()) + 1;
  if (cells_for_placement_ < kCellsOfATime) {
    line.refuse(
        "the table lacks time, algbw, busbw and #wrong for both placements; give the "
        "test's output as it was printed");
  }
}

std::vector<std::string_view> NcclTestsReader::cells_of(const LogLine& line) {
  std::vector<std::string_view> cells = line.words();
  const auto message = std::ranges::find_if(
      cells, [](std::string_view word) { return std::ranges::count(word, ':') == 2; });
  if (line.has(" nccl ") && message != cells.end()) {
    *message = cell_before_host(*message, table());
    cells.erase(message->empty() ? message : message + 1, cells.end());
  }
  return cells;
}

void NcclTestsReader::read_cells(const LogLine& line) {
  const std::vector<std::string_view> cells = cells_of(line);
  if (cells.size() >= 3 && parse_digits(cells[0]) && parse_digits(cells[1]) &&
      !is_value(cells[2])) {
    end_row();
    row_line_ = line.number();
  } else if (cells.size() < kCellsOfATime ||
             !std::ranges::all_of(std::span(cells).first(kCellsOfATime), is_value)) {
    if (cells.size() > 2 * kCellsOfATime &&
        std::ranges::count_if(cells, is_value) > std::ssize(cells) / 2) {
      log_.leave_out(line.number(),
                     "it looks like a row, but does not start with a size, a count and a type");
    }
    return;
  } else if (cells_.empty()) {
    return log_.leave_out(line.number(), "it has numbers, but no size, count and type");
  }
  cells_.insert(cells_.end(), cells.begin(), cells.end());
  if (cells_.size() >= first_time_cell(cells_, table()) + 2 * cells_for_placement_) {
    end_row();
  }
}

void NcclTestsReader::end_row() {
  if (cells_.empty()) {
    return;
  }
  LoggedRow row;
  try {
    row = parse_row(std::exchange(cells_, {}), table(), cells_for_placement_);
  } catch (const InputError& error) {
    return log_.leave_out(row_line_, error.what());
  }
  row.line = row_line_;
  log_.add_row(std::move(row));
}

}  // namespace collbench
