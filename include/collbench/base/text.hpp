#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/lists.hpp"

namespace collbench {

std::string_view trim(std::string_view text);

// ASCII only, so that the locale has no say.
std::string lower_case(std::string_view text);

// Keeps empty pieces, so that callers can refuse them.
std::vector<std::string_view> split(std::string_view text, char separator);

void replace_all(std::string& text, std::string_view from, std::string_view to);

// Decimal digits and nothing else; empty on overflow.
std::optional<std::uint64_t> parse_digits(std::string_view text);

// Nothing unless it is finite and not negative.
std::optional<double> parse_decimal(std::string_view text);

// The two parts of a text such as `1.5 GiB`, without blanks. Either may be empty or make no sense.
struct Quantity {
  std::string_view number;
  std::string_view unit;
};
Quantity split_quantity(std::string_view text, bool has_fractions = true);

// "newly failed" for `newly_failed`.
std::string as_words(std::string_view name);

// Valid UTF-8 without control characters.
bool is_printable(std::string_view text);

// Broken UTF-8, which a command line can hold, becomes U+FFFD.
std::string as_valid_utf8(std::string_view text);

// As it is if it is printable, and else quoted.
std::string readable(std::string_view text);

// A user's text in quotes for a message: shortened, and safe to send to a terminal.
std::string quote(std::string_view text);

// A line that a shell reads back as these very words.
std::string shell_join(const std::vector<std::string>& words);

// "FILE:LINE: message", as editors understand it.
std::string at_line(std::string_view file, std::size_t line, std::string_view message);

// Ranks for a message, such as "rank 3" or "ranks 0-3,8"; a long list is cut short.
std::string list_ranks(const std::vector<int>& ranks);

// "1 rank", "2 ranks".
std::string count_of(std::integral auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(const auto& items, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(items, separator));
}

// A list for a message that stays short on a large cluster, such as "a, b and 3 more".
std::string first_few(std::vector<std::string> items, std::size_t most,
                      std::string_view separator = ", ");

}  // namespace collbench
