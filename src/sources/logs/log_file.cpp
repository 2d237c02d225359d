#include "collbench/sources/logs/log_file.hpp"

#include <string>
#include <string_view>

#include "collbench/results/tuning_variables.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/logs/job_endings.hpp"
#include "collbench/sources/logs/launcher_tags.hpp"
#include "collbench/sources/logs/nccl_tests_json.hpp"
#include "collbench/sources/logs/nccl_tests_log.hpp"
#include "collbench/sources/logs/osu_log.hpp"

namespace collbench {
namespace {

// All that matters is ASCII, so this also reads UTF-16 and byte-order marks. Colours come from CI
// logs, and no-break spaces from web pages.
void make_plain(std::string& text) {
  std::size_t kept = 0;
  bool in_colour = false;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (in_colour || letter == '\033') {
      in_colour = letter == '[' || code < '@';
    } else if (code == 0xA0 || (code < ' ' && code > 0)) {
      text[kept++] = ' ';
    } else if (code > 0 && code < 0x7F) {
      text[kept++] = letter;
    }
  }
  text.resize(kept);
}

// From NCCL's own messages, and from the commands that a script under `set -x` shows.
void record_variable(const LogLine& line, BenchmarkLog& log) {
  if (const auto value = line.words_after("set by environment to"); !value.empty()) {
    const std::string_view name = line.word_after("info");
    const std::string text = joined(value, " ");
    if (is_tuning_variable(name)) {
      log.record(name, text.substr(0, text.find_last_not_of('.') + 1));
    }
  } else if (line.has("+ export ")) {
    std::string text = joined(line.words_after("export"), " ");
    const bool is_quoted = text.starts_with('\'');
    text = text.substr(is_quoted ? 1 : 0, is_quoted ? text.find('\'', 1) - 1 : text.find(' '));
    const std::size_t equals = text.find('=');
    if (equals != std::string::npos && is_tuning_variable(text.substr(0, equals))) {
      log.record(text.substr(0, equals), text.substr(equals + 1));
    }
  }
}

void record_nccl_version(const LogLine& line, BenchmarkLog& log) {
  if (const std::string_view version = line.word_after("nccl version");
      parse_digits(version.substr(0, 1))) {
    log.record("nccl_version", version.substr(0, version.find('+')));
  } else if (line.has(" nccl-library=")) {
    const std::string_view word = line.words().back();
    if (const auto code = parse_digits(word.substr(word.find('=') + 1))) {
      log.record_nccl_version(*code);
    }
  }
}

BenchmarkLog read_until(InputStream& stream, const std::function<bool(const BenchmarkLog&)>& done) {
  if (is_nccl_tests_json(stream.start())) {
    return read_nccl_tests_json(stream);
  }
  BenchmarkLog log;
  NcclTestsReader nccl_tests(log);
  OsuReader osu(log);
  OtherPrefix prefix;
  std::optional<LogTable> death;
  std::string text;
  while (!done(log) && stream.read_line(text)) {
    make_plain(text);
    remove_tags_inside_row(text);
    const LogLine line = prefix.removed_from({text, stream.line_number()});
    record_variable(line, log);
    record_nccl_version(line, log);
    nccl_tests.read(line);
    osu.read(line);
    if (!death && log.tables.empty() && (reports_a_test_failure(line) || reports_a_death(line))) {
      death = {.line = line.number(),
               .is_cut_short = true,
               .failure = fmt::format("line {} says {}", line.number(), quote(line.text()))};
    }
  }
  nccl_tests.end_log();
  // A job that died before it printed a header is a run all the same.
  if (death && log.tables.empty()) {
    log.tables.push_back(*death);
  }
  return log;
}

}  // namespace

BenchmarkLog read_log(InputStream& stream) {
  require_content(stream.start());
  return read_until(stream, [](const BenchmarkLog& /*log*/) { return false; });
}

std::optional<LogTable> first_supported_table(InputStream& stream, std::size_t most_lines) {
  const auto has_answer = [&](const BenchmarkLog& log) {
    return (log.rows > 0 && log.tables.back().is_supported()) || stream.line_number() >= most_lines;
  };
  const auto tables = filtered(read_until(stream, has_answer).tables, &LogTable::is_supported);
  return tables.empty() ? std::nullopt : std::optional(tables.front());
}

}  // namespace collbench
