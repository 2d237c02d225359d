// A line of a job's output, without what the launcher put before it.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace collbench {

class LogLine {
 public:
  // The text is printable ASCII, and must outlive it.
  LogLine(std::string_view text, std::size_t number);

  std::size_t number() const { return number_; }
  std::string_view text() const { return text_; }
  const std::vector<std::string_view>& words() const { return words_; }
  // Chat and Markdown lose hash signs, so a line that reads as a table's header needs none.
  bool is_comment() const { return is_comment_; }

  // These ignore letter case and the amount of space. A phrase is in lower case.
  bool has(std::string_view phrase) const { return folded_.find(phrase) != std::string::npos; }
  // Whether a shell pattern, such as `rank [0-9]* died*`, matches all of its words.
  bool matches(const char* pattern) const;
  // What follows the first place where these whole words stand.
  std::span<const std::string_view> words_after(std::string_view phrase) const;
  std::string_view word_after(std::string_view phrase) const;

  // Throws InputError with this line's number.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  std::string_view text_;
  std::size_t number_;
  std::vector<std::string_view> words_;
  std::string folded_;
  bool is_comment_;
};

// Removes a prefix that LogLine does not know, as from syslog or Docker Compose. Its length is
// learned from a table's header, as the number of words before the `#`.
class OtherPrefix {
 public:
  LogLine removed_from(LogLine line);

 private:
  std::size_t words_ = 0;
};

}  // namespace collbench
