#include "collbench/sources/layouts/size_field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/sizes.hpp"

namespace collbench {
namespace {

using Kind = SizeField::Kind;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kGroupMarks = ", '_";

bool is_one_of(std::string_view word, std::string_view list) {
  return std::ranges::count(split(list, ' '), word) > 0;
}

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

// Splits at punctuation, and at the capitals of camel case but for those within a unit like `KiB`.
std::vector<std::string> words_of(std::string_view heading) {
  std::vector<std::string> words(1);
  for (const char letter : heading) {
    const bool is_hump =
        letter >= 'A' && letter <= 'Z' && words.back().size() > 2 && words.back().back() >= 'a';
    if (!words.back().empty() && (!is_letter(letter) || is_hump)) {
      words.emplace_back();
    }
    if (is_letter(letter)) {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return mapped(words, lower_case);
}

std::string_view without_torch_size(std::string_view cell) {
  constexpr std::string_view kPrefix = "torch.size";
  return cell.substr(lower_case(cell.substr(0, kPrefix.size())) == kPrefix ? kPrefix.size() : 0);
}

// Turns `4.6875mib` into `4915200b`. A fraction that is no whole number of bytes has been rounded,
// or is of a decimal unit, so the tensor's true size is unknown.
std::string without_fraction(const std::string& size) {
  const std::size_t end = size.find_last_of(kDigits) + 1;
  std::string number = size.substr(0, end);
  const auto unit = byte_unit(trim(size.substr(end)));
  // 1,024 and 1.500 may be thousands, while 0.500, 1.125 and 4,6875 cannot well be.
  const bool has_comma = number.find(',') != std::string::npos;
  std::ranges::replace(number, ',', '.');
  const bool may_be_thousands = number.size() > 4 && number[number.size() - 4] == '.' &&
                                number[0] != '0' && (has_comma || number.back() == '0');
  const auto value = parse_decimal(number);
  if (unit.value_or("b") == "b" || !value || parse_digits(number) || may_be_thousands ||
      (mentions(lower_case(number), "e+") && value == std::floor(*value))) {
    return size;
  }
  const double bytes = std::ldexp(*value, unit->front() == 'k'   ? 10
                                          : unit->front() == 'm' ? 20
                                                                 : 30);
  if (bytes != std::floor(bytes)) {
    throw InputError(
        "bad size {}: it is no whole number of bytes (a K is 1024), so it "
        "may be rounded; give all its digits, or elements or bytes",
        quote(size));
  }
  return fmt::format("{:.0f}b", bytes);
}

// Writes out a number only if all its digits are given: a spreadsheet's 2.46E+06 has been rounded.
std::string without_exponent(const std::string& number) {
  const auto mark = lower_case(number).find("e+");
  if (mark == std::string::npos || mark < 2 || number[1] != '.') {
    return number;
  }
  const std::string digits = number[0] + number.substr(2, mark - 2);
  const auto exponent = parse_digits(number.substr(mark + 2));
  const bool is_whole = exponent && *exponent < digits.size() &&
                        digits.find_first_not_of('0', *exponent + 1) == std::string::npos;
  return is_whole ? digits.substr(0, *exponent + 1) : number;
}

}  // namespace

std::optional<std::string> byte_unit(std::string_view word) {
  const std::string lower = lower_case(word);
  if (is_one_of(lower, "b byte bytes nbytes")) {
    return "b";
  }
  return is_one_of(lower, "kb kib mb mib gb gib") ? std::optional(lower) : std::nullopt;
}

bool has_word(std::string_view text, std::string_view list) {
  return std::ranges::any_of(words_of(text),
                             [&](const auto& word) { return is_one_of(word, list); });
}

bool mentions(std::string_view text, std::string_view list) {
  return std::ranges::any_of(split(list, ' '),
                             [&](auto word) { return text.find(word) != text.npos; });
}

std::optional<SizeField> size_field_named(std::string_view heading) {
  constexpr std::size_t kMostWords = 4;
  const std::vector<std::string> words = words_of(heading);
  // It is a title, has a scale that could be decimal, or says where a tensor lies.
  if (words.size() > kMostWords || heading.find_first_of(kDigits) != std::string_view::npos ||
      has_word(heading,
               "k m g thousands millions billions offset offsets address stride strides")) {
    return std::nullopt;
  }
  SizeField field{.may_be_activation = has_word(heading, "input output activation activations")};
  const auto unit =
      std::ranges::find_if(words, [](const auto& word) { return byte_unit(word).has_value(); });
  if (unit != words.end() && (*unit != "b" || words.size() > 1)) {
    field.kind = Kind::bytes;
    field.unit = byte_unit(*unit).value_or("");
  } else if (has_word(heading, "shape shapes dims dimensions")) {
    field.kind = Kind::shape;
  } else if (!has_word(heading, "size sizes elements elems nelems nelements numel")) {
    field.may_be_tally = has_word(heading, "count counts");
    field.may_be_label = !field.may_be_tally;
    if (!has_word(heading, "count counts shard shards params parameters length") &&
        lower_case(heading) != "param #") {
      return std::nullopt;
    }
  }
  return field;
}

bool is_scalar_shape(std::string_view cell) {
  return lower_case(cell) == "scalar" ||
         (is_bracketed(cell) && without_torch_size(cell).find_first_not_of("[(, )]") == cell.npos);
}

bool looks_like_a_size(std::string_view cell) {
  constexpr int kShortestWord = 4;  // Longer than `MiB`.
  const auto first = cell.find_first_not_of("+-.[( ");
  if (first == std::string_view::npos || kDigits.find(cell[first]) == std::string_view::npos) {
    return cell.starts_with("torch.Size") || is_scalar_shape(cell);
  }
  const auto is_letters = [](char letter, bool /*wanted*/) { return is_letter(letter); };
  const bool is_module_path = !cell.ends_with('.') && is_letter(cell[cell.rfind('.') + 1]);
  return !is_module_path &&
         (lower_case(cell).ends_with("bytes") ||
          std::search_n(cell.begin(), cell.end(), kShortestWord, true, is_letters) == cell.end());
}

bool is_grouped_number(std::string_view text) {
  const std::size_t lead = std::min(text.find_first_not_of(kDigits), text.size());
  if (lead == 0 || lead > 3 || (text.size() - lead) % 4 != 0) {
    return false;
  }
  for (std::size_t at = lead; at < text.size(); at += 4) {
    if (text[at] != text[lead] || kGroupMarks.find(text[at]) == std::string_view::npos ||
        !parse_digits(text.substr(at + 1, 3))) {
      return false;
    }
  }
  return true;
}

std::string plain_size(std::string_view cell, const SizeField& field) {
  std::string size(is_scalar_shape(cell) ? "1" : without_torch_size(cell));
  replace_all(size, "*", "x");
  replace_all(size, "bytes", "B");
  if (const auto first = size.find_first_not_of("[( ");
      first != std::string::npos && (first > 0 || field.kind == Kind::shape)) {
    std::ranges::replace(size.erase(size.find_last_not_of("]), ") + 1), ',', 'x');
    return size.erase(0, first);
  }
  size = without_exponent(size);
  // `.000` is left to be refused, since it means a thousand in much of the world.
  if (size.ends_with(".0") || size.ends_with(".00")) {
    size.erase(size.rfind('.'));
  }
  // In a column of kilobytes or more, a comma may be a decimal one.
  if (field.unit.size() <= 1 && is_grouped_number(size)) {
    std::erase_if(size, [](char mark) { return kGroupMarks.find(mark) != std::string_view::npos; });
  }
  size += !size.empty() && !is_letter(size.back()) ? field.unit : "";
  return size.find_first_of(".,-") == std::string::npos ? size : without_fraction(size);
}

std::optional<double> amount_of(std::string_view cell, const SizeField& field) try {
  const SizeItem item = parse_size(plain_size(trim(cell), field));
  return static_cast<double>(item.tensors) *
         static_cast<double>(sum_of(item.amounts, &Amount::value));
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace collbench
