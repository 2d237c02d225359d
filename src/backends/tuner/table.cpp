#include "collbench/backends/tuner/table.hpp"

#include <strings.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace collbench::tuner {
namespace {

constexpr std::string_view kSeparators = ",;\t";

// Removes the text up to the first of these characters, and that character, and returns the text.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken(text.data(), std::min(text.find_first_of(ends), text.size()));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::string_view trimmed(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return {text.data(), text.find_last_not_of(padding) + 1};
}

std::string_view take_field(std::string_view& line) {
  return trimmed(take_until(line, kSeparators), " \"");
}

bool take_name(std::string_view& line, std::span<const std::string_view> names, int& number) {
  const std::string_view field = take_field(line);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return name.size() == field.size() && strncasecmp(name.data(), field.data(), name.size()) == 0;
  });
  number = static_cast<int>(found - names.begin());
  return found != names.end();
}

template <typename Number>
bool take_number(std::string_view& line, Number& number) {
  const std::string_view field = take_field(line);
  const auto [end, error] = std::from_chars(field.begin(), field.end(), number);
  return error == std::errc() && end == field.end();
}

// Returns the fault, or null.
const char* parse_row(std::string_view line, Row& row) {
  if (!take_name(line, kFunctions, row.function)) {
    return "the collective is not allreduce, allgather, reducescatter, broadcast or reduce";
  }
  if (!take_number(line, row.min_bytes) || !take_number(line, row.max_bytes) ||
      row.min_bytes > row.max_bytes) {
    return "the second and third fields are not a range of bytes, in digits";
  }
  if (!take_name(line, kAlgorithms, row.algorithm)) {
    return "the algorithm is not ring, tree, pat, nvls, nvls_tree, collnet_direct or collnet_chain";
  }
  if (!take_name(line, kProtocols, row.protocol)) {
    return "the protocol is not ll, ll128 or simple";
  }
  for (std::int64_t* const count : {&row.channels, &row.nodes, &row.ranks}) {
    if (!take_number(line, *count) || *count < kAny || row.channels > kMostChannels) {
      return "the channels (up to 64), the nodes and the ranks are not each a count or -1";
    }
  }
  for (std::int64_t* const count : {&row.pipelined_calls, &row.is_registered}) {
    if (!line.empty() && (!take_number(line, *count) || *count < kAny)) {
      return "the ninth or tenth field is not a count or -1";
    }
  }
  return line.empty() ? nullptr : "it has more than ten fields";
}

// Whether it cannot be a row, not even a mistyped one.
bool is_heading(std::string_view line) {
  int function = 0;
  std::uint64_t bytes = 0;
  return !take_name(line, kFunctions, function) && !take_number(line, bytes);
}

}  // namespace

Table parse_table(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return {.fault = "it is not plain text; save it as UTF-8"};
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.rfind(kByteOrderMark, 0) == 0) {
    text.remove_prefix(kByteOrderMark.size());
  }
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  const auto most_rows = static_cast<std::size_t>(std::ranges::count(text, line_end)) + 1;
  Table table{Allocation<Row>(static_cast<Row*>(std::calloc(most_rows, sizeof(Row))))};
  if (!table.memory) {
    return {.fault = "there is no memory for it"};
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_until(text, {&line_end, 1});
    line = trimmed(take_until(line, "#"), " \r\",;\t");
    if (line.empty() || (table.rows.empty() && is_heading(line))) {
      continue;
    }
    if (const char* const fault = parse_row(line, table.memory.get()[table.rows.size()] = {})) {
      return {.fault = fault, .faulty_line = number};
    }
    table.rows = {table.memory.get(), table.rows.size() + 1};
  }
  return table;
}

Table read_table(const char* path) {
  constexpr off_t kMostBytes = 1 << 20;
  // Opening a named pipe would wait for a writer.
  struct stat status {};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > kMostBytes) {
    return {.fault = "it is missing, or is no plain file of up to 1 MiB"};
  }
  const auto bytes = static_cast<std::size_t>(status.st_size);
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "re"));
  const Allocation<char> text(static_cast<char*>(std::malloc(bytes + 1)));
  if (!file || !text || std::fread(text.get(), 1, bytes, file.get()) != bytes) {
    return {.fault = "it cannot be read"};
  }
  return parse_table({text.get(), bytes});
}

}  // namespace collbench::tuner
