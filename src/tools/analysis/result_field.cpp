#include "collbench/tools/analysis/result_field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>

#include "collbench/base/limits.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/json_scan.hpp"

namespace collbench {
namespace {

// Far beyond any time or size, and safe to add up and to multiply.
constexpr double kLargestNumber = 1e18;

// Checked first, since a tree of brackets takes a hundred times the memory of its text.
bool is_too_deep(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= std::int64_t{kMaxJsonDepth}; ++at) {
    const char letter = text[at];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += letter == '\\' ? 1 : 0;
    } else {
      depth += letter == '[' || letter == '{' ? 1 : letter == ']' || letter == '}' ? -1 : 0;
    }
  }
  return depth > std::int64_t{kMaxJsonDepth};
}

// Names are shown in terminals and in Markdown.
std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return static_cast<unsigned char>(letter) < ' '; }, ' ');
  return text;
}

}  // namespace

void refuse_damaged(std::string_view fault) {
  throw InputError(fmt::format("it is damaged: {}; copy it again, or rerun the benchmark", fault));
}

nlohmann::json parse_document(const std::string& text) {
  require_content(text);
  if (!trim(text).starts_with('{') && !trim(text).starts_with('[')) {
    throw InputError(
        "it is not a result file; write one as JSON with --benchmark_out, or make one of a log "
        "with collbench import");
  }
  nlohmann::json document(nlohmann::json::value_t::discarded);
  if (!is_too_deep(text)) {
    document = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  }
  if (document.is_discarded()) {
    struct Ignorer final : JsonListener {
      void on_scalar(JsonPath /*path*/, const JsonScalar& /*value*/) override {}
    } ignorer;
    scan_json(text, ignorer);  // For its message.
    refuse_damaged("it is not strict JSON");
  }
  return document;
}

void ResultField::refuse(std::string_view fault) const {
  refuse_damaged(fmt::format("{} {}", quote(key_), fault));
}

const ResultField& ResultField::required() const {
  if (!*this) {
    refuse("is missing");
  }
  return *this;
}

const nlohmann::json& ResultField::object() const {
  if (!required().value_->is_object()) {
    refuse("is not an object");
  }
  return *value_;
}

ResultField ResultField::operator[](std::string_view key) const {
  if (!*this) {
    return {nullptr, key};
  }
  const auto found = object().find(key);
  return {found == value_->end() ? nullptr : &*found, key};
}

std::vector<ResultField> ResultField::items() const {
  std::vector<ResultField> items;
  if (!*this) {
    return items;
  }
  if (!value_->is_array()) {
    refuse("is not a list");
  }
  for (const nlohmann::json& item : *value_) {
    items.emplace_back(&item, key_);
  }
  return items;
}

std::string ResultField::text() const {
  if (*this && !value_->is_string()) {
    refuse("is not text");
  }
  return *this ? without_controls(value_->get<std::string>()) : "";
}

bool ResultField::flag() const {
  if (*this && !value_->is_boolean()) {
    refuse("is not true or false");
  }
  return *this && value_->get<bool>();
}

std::optional<double> ResultField::amount() const {
  if (!*this) {
    return std::nullopt;
  }
  if (!value_->is_number() || value_->get<double>() < 0 || value_->get<double>() > kLargestNumber) {
    refuse("is not a number from 0 to 1e18");
  }
  return value_->get<double>();
}

std::vector<std::optional<double>> ResultField::amounts() const {
  std::vector<std::optional<double>> amounts;
  for (const ResultField& item : items()) {
    amounts.push_back(item.amount());
  }
  return amounts;
}

std::size_t ResultField::digest() const {
  std::size_t digest = 0;
  for (const ResultField& item : items()) {
    for (const auto& amount :
         item&& item.value_->is_array() ? item.amounts() : std::vector{item.amount()}) {
      digest = 31 * digest + std::hash<double>()(amount.value_or(0));
    }
  }
  return digest;
}

std::vector<std::pair<std::string, std::string>> ResultField::strings() const {
  std::vector<std::pair<std::string, std::string>> strings;
  for (const auto& member : object().items()) {
    if (member.value().is_string()) {
      strings.emplace_back(without_controls(member.key()),
                           without_controls(member.value().get<std::string>()));
    }
  }
  return strings;
}

std::map<std::string, double> ResultField::numbers() const {
  std::map<std::string, double> numbers;
  for (const auto& member : object().items()) {
    if (member.value().is_number() && std::abs(member.value().get<double>()) <= kLargestNumber) {
      numbers.emplace_hint(numbers.end(), member.key(), member.value().get<double>());
    }
  }
  return numbers;
}

}  // namespace collbench
