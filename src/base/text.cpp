#include "collbench/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "collbench/base/json.hpp"

namespace collbench {
namespace {

// The length of the character that starts the text, or 0 if it is broken or is a control character
// that is not allowed.
std::size_t character_length(std::string_view text, bool allows_controls = false) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
  const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  return is_valid && (allows_controls || !is_control) ? stream.Tell() : 0;
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) {
    return word;
  }
  return fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string changed;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    changed.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done > 0) {
    text = changed.append(text, done);
  }
}

std::optional<std::uint64_t> parse_digits(std::string_view text) {
  std::uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end) {
    return std::nullopt;
  }
  return value;
}

std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  return parsed.ec == std::errc{} && parsed.ptr == end && std::isfinite(value) && value >= 0
             ? std::optional(value)
             : std::nullopt;
}

Quantity split_quantity(std::string_view text, bool has_fractions) {
  text = trim(text);
  const std::string_view number =
      text.substr(0, text.find_first_not_of(has_fractions ? "0123456789." : "0123456789"));
  return {number, trim(text.substr(number.size()))};
}

std::string as_words(std::string_view name) {
  std::string words(name);
  replace_all(words, "_", " ");
  return words;
}

std::string readable(std::string_view text) {
  return is_printable(text) ? std::string(text) : quote(text);
}

bool is_printable(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      return false;
    }
    text.remove_prefix(length);
  }
  return true;
}

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = character_length(text, true);
    valid += length > 0 ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  std::string shown;
  while (!text.empty() && shown.size() < kLongest) {
    const std::size_t length = character_length(text);
    if (length == 0) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      shown += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return fmt::format("'{}{}'", shown, text.empty() ? "" : "...");
}

std::string shell_join(const std::vector<std::string>& words) {
  return joined(mapped(words, shell_word), " ");
}

std::string at_line(std::string_view file, std::size_t line, std::string_view message) {
  return fmt::format("{}:{}: {}", readable(file), line, message);
}

std::string list_ranks(const std::vector<int>& ranks) {
  constexpr std::size_t kLongest = 60;
  std::string list;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (list.size() > kLongest) {
      list += fmt::format(" and {} more", ranks.size() - first);
      break;
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) {
      ++last;
    }
    list += fmt::format("{}{}", list.empty() ? "" : ",", ranks[first]);
    list += last > first ? fmt::format("-{}", ranks[last]) : "";
  }
  return fmt::format("{} {}", ranks.size() == 1 ? "rank" : "ranks", list);
}

std::string first_few(std::vector<std::string> items, std::size_t most,
                      std::string_view separator) {
  const std::size_t total = items.size();
  items.resize(std::min(total, most));
  return joined(items, separator) + (total > most ? fmt::format(" and {} more", total - most) : "");
}

}  // namespace collbench
