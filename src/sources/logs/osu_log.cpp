#include "collbench/sources/logs/osu_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/logs/job_endings.hpp"

namespace collbench {
namespace {

constexpr auto kOsuTests = std::to_array<std::pair<std::string_view, CollectiveId>>(
    {{"allgather", CollectiveId::allgather},
     {"allreduce", CollectiveId::allreduce},
     {"reduce_scatter", CollectiveId::reducescatter},
     {"reduce_scatter_block", CollectiveId::reducescatter},
     {"broadcast", CollectiveId::broadcast},
     {"reduce", CollectiveId::reduce},
     {"all-to-all", CollectiveId::alltoall},
     {"gather", CollectiveId::gather},
     {"scatter", CollectiveId::scatter}});

}  // namespace

void OsuReader::read(const LogLine& line) {
  if (line.is_comment() && line.has(" osu ") && line.has(" test ") &&
      line.words_after("osu").size() + 1 == line.words().size()) {
    return read_title(line);
  }
  if (log_.tables.empty() || log_.tables.back().method != TimingMethod::osu ||
      !log_.tables.back().collective) {
    return;
  }
  // OSU prints no summary, so only the launcher tells that a run died.
  if (LogTable& table = log_.tables.back(); !table.is_cut_short && reports_a_death(line)) {
    table.is_cut_short = true;
    table.failure = fmt::format("line {} says {}", line.number(), quote(line.text()));
  } else if (!line.is_comment()) {
    read_row(line);
  } else if (line.has(" datatype: ")) {
    read_datatype(line);
  } else if (line.has(" transmit size ")) {
    line.refuse(
        "the table is of a derived datatype, which sends less than its size; run without -D");
  } else if (line.has(" size avg latency(us) ")) {
    is_full_ = line.has(" iterations ");
    validates_ = line.has(" validation ");
    columns_ = 2 + (is_full_ ? 3U : 0U) + (validates_ ? 1U : 0U);
  }
}

void OsuReader::read_title(const LogLine& line) {
  LogTable& table = log_.begin_table(line, TimingMethod::osu);
  const std::string_view version = line.word_after("test");
  table.tool = trim(fmt::format("OSU {}", version.substr(version.empty() ? 0 : 1)));
  table.backend = "mpi";
  table.title = trim(line.text().substr(line.text().starts_with('#') ? 1 : 0));
  table.splits_evenly = line.has("_block ");
  const std::string library = lower_case(line.words()[1]);
  for (const auto& test : kOsuTests) {
    if (library.starts_with("mpi") && lower_case(line.word_after(library)) == test.first &&
        line.has(" latency ") && !line.has(" persistent ")) {
      table.collective = test.second;
      log_.record("buffers", library.size() > 4 ? library.substr(4) : "host");
      // These are the defaults of the versions that do not print a type.
      dtype_ = describe(test.second).reduces ? DType::float32 : DType::int8;
    }
  }
  columns_ = 0;
}

void OsuReader::read_datatype(const LogLine& line) {
  const std::string name = lower_case(line.word_after("datatype:"));
  dtype_ = name.starts_with("mpi_") ? find_dtype(name.substr(4, name.find('.') - 4)) : std::nullopt;
  if (!dtype_) {
    line.refuse(fmt::format("the type {} is not one of ours; cut that table out", quote(name)));
  }
}

void OsuReader::read_row(const LogLine& line) {
  const auto& words = line.words();
  const auto bytes = words.empty() ? std::nullopt : parse_digits(words.front());
  if (columns_ == 0 || !bytes || (words.size() > 1 && !parse_digits(words[1].substr(0, 1)))) {
    return;
  }
  // A time has two decimals or more, so this finds a file that was cut inside one.
  const auto has_decimals = [](std::string_view word) {
    const std::size_t point = word.find('.');
    return point != std::string_view::npos && point + 2 < word.size();
  };
  if (words.size() < columns_ || !parse_decimal(words[1]) || !has_decimals(words[1]) ||
      *bytes > kMaxLayoutBytes / kMaxRanks) {
    return log_.leave_out(line.number(), "it is not a whole row of the table");
  }
  LoggedTime time{.time_us = parse_decimal(words[1])};
  if (log_.tables.back().collective == CollectiveId::broadcast) {
    time.placement = Placement::in_place;  // MPI_Bcast has one buffer.
  }
  if (validates_) {
    time.wrong = lower_case(words[columns_ - 1]) == "pass" ? 0 : 1;
  }
  log_.add_row({.line = line.number(),
                .bytes = *bytes,
                .dtype = dtype_.value(),
                .iterations = is_full_ ? parse_digits(words[4]).value_or(0) : 0,
                .times = {time}});
}

}  // namespace collbench
