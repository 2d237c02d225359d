#include "collbench/sources/logs/log_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr auto kHeaders = std::to_array<std::string_view>(
    {" nccl-tests version ", " collective test starting: ", " nthread ", " osu mpi",
     " size count type ", " size avg "});

// `0:` from srun -l, `[1,0]<stdout>:` from Open MPI, `[0]` from MPICH, `[default0]:` from torchrun,
// `host:` from pdsh, and the time stamps of Kubernetes and CI services.
std::size_t prefix_length(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  if (word.starts_with('[')) {
    const std::size_t tag = std::min(word.find(">:"), word.find("]:"));
    const std::size_t bracket = text.find(']');
    return tag != std::string_view::npos       ? tag + 2
           : bracket != std::string_view::npos ? bracket + 1
                                               : 0;
  }
  constexpr std::size_t kDateLength = 10;
  const bool is_stamp = word.size() > kDateLength && word[4] == '-' && word[kDateLength] == 'T';
  return !word.starts_with('#') && (word.ends_with(':') || is_stamp) ? word.size() : 0;
}

}  // namespace

LogLine::LogLine(std::string_view text, std::size_t number) : text_(trim(text)), number_(number) {
  constexpr int kMostPrefixes = 4;
  for (int prefix = 0; prefix < kMostPrefixes; ++prefix) {
    text_ = trim(text_.substr(prefix_length(text_)));
  }
  std::string_view rest = trim(text_.substr(is_comment() ? 1 : 0));
  folded_ += ' ';
  while (!rest.empty()) {
    words_.push_back(rest.substr(0, rest.find(' ')));
    folded_.append(lower_case(words_.back())).append(" ");
    rest = trim(rest.substr(words_.back().size()));
  }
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
