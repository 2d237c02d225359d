#include "collbench/sources/logs/log_line.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/logs/launcher_tags.hpp"

namespace collbench {
namespace {

constexpr auto kHeaders = std::to_array<std::string_view>(
    {" nccl-tests version ", " collective test starting: ", " nthread ", " osu mpi",
     " size count type ", " size avg "});

// The lines of nccl-tests and OSU that the readers need, as they are without their hash signs.
constexpr auto kComments = std::to_array<const char*>(
    {"nccl-tests version [0-9]*", "collbench * --compat nccl-tests; back end *",
     "collective test starting: *", "nthread [0-9]* ngpus *", "blocking enabled: *",
     "rank [0-9]* pid * device *", "size count type *", "out of bounds values *", "osu * test",
     "osu * test v[0-9]*", "datatype: mpi_*", "size avg latency(us)*"});

}  // namespace

LogLine::LogLine(std::string_view text, std::size_t number)
    : text_(without_tags(text)), number_(number), is_comment_(text_.starts_with('#')) {
  std::string_view rest = trim(text_.substr(is_comment_ ? 1 : 0));
  folded_ += ' ';
  while (!rest.empty()) {
    words_.push_back(rest.substr(0, rest.find(' ')));
    folded_.append(lower_case(words_.back())).append(" ");
    rest = trim(rest.substr(words_.back().size()));
  }
  is_comment_ = is_comment_ ||
                std::ranges::any_of(kComments, [&](const char* form) { return matches(form); });
}

bool LogLine::matches(const char* pattern) const {
  // No known message is longer, and some C libraries match a long line very slowly.
  constexpr std::size_t kLongest = 500;
  if (words_.empty() || (*pattern != '*' && *pattern != folded_[1])) {
    return false;
  }
  return fnmatch(pattern, folded_.substr(1, std::min(folded_.size() - 2, kLongest)).c_str(), 0) ==
         0;
}

std::span<const std::string_view> LogLine::words_after(std::string_view phrase) const {
  const std::size_t start = folded_.find(fmt::format(" {} ", phrase));
  if (start == std::string::npos) {
    return {};
  }
  const std::string_view before = std::string_view(folded_).substr(0, start + phrase.size() + 1);
  return std::span(words_).subspan(static_cast<std::size_t>(std::ranges::count(before, ' ')));
}

std::string_view LogLine::word_after(std::string_view phrase) const {
  const auto after = words_after(phrase);
  return after.empty() ? std::string_view() : after.front();
}

void LogLine::refuse(std::string_view cause) const {
  throw InputError("line {}: {}", number_, cause);
}

LogLine OtherPrefix::removed_from(LogLine line) {
  const auto& words = line.words();
  const auto is_header = [&](std::string_view start) { return line.has(start); };
  if (line.text().find('#') != std::string_view::npos && std::ranges::any_of(kHeaders, is_header)) {
    const auto mark = std::ranges::find(words, "#");
    words_ = line.is_comment() || mark == words.end()
                 ? 0
                 : static_cast<std::size_t>(mark - words.begin());
  }
  if (words_ == 0 || line.is_comment() || words.size() <= words_) {
    return line;
  }
  return {line.text().substr(static_cast<std::size_t>(words[words_].data() - line.text().data())),
          line.number()};
}

}  // namespace collbench
