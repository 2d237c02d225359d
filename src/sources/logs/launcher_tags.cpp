#include "collbench/sources/logs/launcher_tags.hpp"

#include <algorithm>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr int kMostTags = 4;
constexpr std::size_t kLongestTag = 200;

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

// `0:` from srun -l, `[1,0]<stdout>:` from Open MPI, `[0]` from MPICH, `[default0]:` from torchrun,
// `host:` from pdsh, and the time stamps of Kubernetes and CI services.
std::size_t tag_length(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(' '));
  if (word.starts_with('[')) {
    const std::size_t tag = std::min(word.find(">:"), word.find("]:"));
    const std::size_t bracket = text.find(']');
    return tag != std::string_view::npos       ? tag + 2
           : bracket != std::string_view::npos ? bracket + 1
                                               : 0;
  }
  // OSU's `# Datatype:` looks like a host's tag once it has lost its hash sign.
  if (word.empty() || word.starts_with('#') || lower_case(word) == "datatype:") {
    return 0;
  }
  // Open MPI's --timestamp-output puts a date of several words before its tag.
  constexpr std::string_view kStream = "<stdout>:";
  if (const std::size_t stream = text.substr(0, kLongestTag).find(kStream);
      stream != std::string_view::npos && !is_digit(word.front()) && !word.ends_with(':')) {
    return stream + kStream.size();
  }
  constexpr std::size_t kDateLength = 10;
  const bool is_stamp = word.size() > kDateLength && word[4] == '-' && word[kDateLength] == 'T';
  return word.ends_with(':') || is_stamp ? word.size() : 0;
}

// The length of the tag at the start of the text, or 0. Any number may stand for each of the tag's
// numbers. A tag that starts with one must match digit for digit, or it would eat the cell before.
std::size_t recurrence_length(std::string_view text, std::string_view tag) {
  std::size_t length = 0;
  for (std::size_t at = 0; at < tag.size(); ++at, ++length) {
    if (length == text.size() ||
        (is_digit(tag[at]) ? !is_digit(text[length]) : tag[at] != text[length])) {
      return 0;
    }
    if (is_digit(tag[at]) && !is_digit(tag.front())) {
      at = std::min(tag.find_first_not_of("0123456789", at), tag.size()) - 1;
      length = std::min(text.find_first_not_of("0123456789", length), text.size()) - 1;
    }
  }
  // A tag such as `0:` is also a part of the `host:pid:tid` that starts NCCL's messages.
  const bool has_brackets = tag.find_first_of("[<") != std::string_view::npos;
  return has_brackets || length == text.size() || text[length] == ' ' ? length : 0;
}

std::string without_recurrences(std::string_view row, std::string_view tag) {
  std::string kept;
  while (!row.empty()) {
    const std::size_t length = recurrence_length(row, tag);
    kept += row.substr(0, length == 0 ? 1 : 0);
    row.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return kept;
}

}  // namespace

std::string_view without_tags(std::string_view line) {
  line = trim(line);
  for (int tag = 0; tag < kMostTags; ++tag) {
    line = trim(line.substr(tag_length(line)));
  }
  return line;
}

void remove_tags_inside_row(std::string& line) {
  std::string row(without_tags(line));
  std::string_view tags = trim(line);
  tags.remove_suffix(row.size());
  if (tags.empty() || tags.size() > kLongestTag || row.empty() || !is_digit(row.front())) {
    return;
  }
  for (std::size_t length = 0; (length = tag_length(tags)) > 0; tags = trim(tags.substr(length))) {
    const std::string_view tag = tags.substr(0, length);
    row = without_recurrences(row, tag);
    // The words before a bracket may be a log collector's, which stand only at a line's start.
    if (const std::size_t bracket = tag.rfind('['); bracket != std::string_view::npos) {
      row = without_recurrences(row, tag.substr(bracket));
    }
  }
  line = std::move(row);
}

}  // namespace collbench
