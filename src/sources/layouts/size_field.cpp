#include "collbench/sources/layouts/size_field.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Kind = SizeField::Kind;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kGroupMarks = ", '_";

bool is_one_of(std::string_view word, std::string_view list) {
  const auto words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

// Splits at punctuation and at the humps of camel case, but not those of a unit such as `KiB`.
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
  std::ranges::transform(words, words.begin(), lower_case);
  return words;
}

std::string plain_shape(std::string_view shape) {
  const auto first = shape.find_first_not_of("[( ");
  const auto last = shape.find_last_not_of("]), ");
  if (last == std::string_view::npos || first > last) {
    return "1";  // A scalar.
  }
  std::string dimensions(shape.substr(first, last - first + 1));
  std::ranges::replace(dimensions, ',', 'x');
  return dimensions;
}

// Only where every digit is given: a spreadsheet's 2.46E+06 has been rounded.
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

std::optional<SizeField> size_field_named(std::string_view heading) {
  constexpr std::size_t kMostWords = 4;
  const std::vector<std::string> words = words_of(heading);
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(words, [&](const auto& word) { return is_one_of(word, list); });
  };
  // A title, or a scale that could be decimal.
  if (words.size() > kMostWords || heading.find_first_of(kDigits) != std::string_view::npos ||
      has("k m g thousands millions billions")) {
    return std::nullopt;
  }
  for (const std::string& word : words) {
    if (const auto unit = byte_unit(word); unit && (word != "b" || words.size() > 1)) {
      return SizeField{Kind::bytes, *unit};
    }
  }
  if (has("shape shapes dims dimensions")) {
    return SizeField{Kind::shape};
  }
  if (has("size sizes elements elems nelems nelements numel")) {
    return SizeField{};
  }
  if (has("count counts")) {
    return SizeField{.may_be_tally = true};
  }
  return has("shard shards params parameters length")
             ? std::optional(SizeField{.may_be_label = true})
             : std::nullopt;
}

std::optional<std::size_t> choose_size_field(const std::vector<std::string>& headings) {
  std::vector<std::pair<SizeField, std::size_t>> fields;
  for (std::size_t position = 0; position < headings.size(); ++position) {
    if (const auto field = size_field_named(headings[position])) {
      fields.emplace_back(*field, position);
    }
  }
  if (fields.empty()) {
    return std::nullopt;
  }
  std::ranges::stable_sort(fields, {}, [](const auto& field) { return field.first.kind; });
  const SizeField& best = fields[0].first;
  if (fields.size() > 1 && (best.kind == fields[1].first.kind || best.may_be_tally)) {
    throw InputError(fmt::format("both {} and {} could hold the sizes; remove or rename one",
                                 quote(headings[fields[0].second]),
                                 quote(headings[fields[1].second])));
  }
  return fields[0].second;
}

bool is_summary_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && name.find('.') == std::string_view::npos &&
         (is_one_of(words[0], "total totals subtotal grand") ||
          is_one_of(lower_case(name), "sum mean average"));
}

bool looks_like_a_size(std::string_view cell) {
  constexpr int kShortestWord = 4;  // Longer than `MiB`.
  if (cell.starts_with("torch.Size")) {
    return true;
  }
  const auto first = cell.find_first_not_of("+-.[( ");
  if (first == std::string_view::npos || kDigits.find(cell[first]) == std::string_view::npos) {
    return cell == "[]" || cell == "()";
  }
  const auto is_letters = [](char letter, bool /*wanted*/) { return is_letter(letter); };
  return std::search_n(cell.begin(), cell.end(), kShortestWord, true, is_letters) == cell.end() ||
         lower_case(cell).ends_with("bytes");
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
  std::string size(cell.starts_with("torch.Size") ? cell.substr(cell.find('e') + 1) : cell);
  replace_all(size, "*", "x");
  replace_all(size, "bytes", "B");
  if (size.starts_with('[') || size.starts_with('(') ||
      (field.kind == Kind::shape && !size.empty())) {
    return plain_shape(size);
  }
  size = without_exponent(size);
  // Three zeros would be a thousand in much of the world.
  if (size.ends_with(".0") || size.ends_with(".00")) {
    size.erase(size.rfind('.'));
  }
  // In a column of kilobytes or more, a comma may be a decimal one.
  if (field.unit.size() <= 1 && is_grouped_number(size)) {
    std::erase_if(size, [](char mark) { return kGroupMarks.find(mark) != std::string_view::npos; });
  }
  return !size.empty() && !is_letter(size.back()) ? size + field.unit : size;
}

}  // namespace collbench
