#include "collbench/results/result_field.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Text from a file is shown in terminals and in Markdown, where control characters do harm.
std::string without_controls(std::string_view original) {
  std::string text(original);
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

}  // namespace

void refuse_damaged(std::string_view fault) {
  throw InputError(fmt::format("it is damaged: {}; copy it again, or rerun the benchmark", fault));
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

const Json& ResultField::object() const {
  if (!required().value_->IsObject()) {
    refuse("is not an object");
  }
  return *value_;
}

ResultField ResultField::operator[](std::string_view key) const {
  return {*this ? find_member(object(), key) : nullptr, key};
}

std::vector<ResultField> ResultField::items() const {
  if (!*this) {
    return {};
  }
  if (!is_list()) {
    refuse("is not a list");
  }
  std::vector<ResultField> items(value_->Size(), *this);
  for (unsigned item = 0; item < items.size(); ++item) {
    items[item].value_ = &(*value_)[item];
  }
  return items;
}

std::vector<ResultField> ResultField::members() const {
  std::vector<ResultField> members;
  members.reserve(object().MemberCount());
  for (const auto& member : std::span(object().MemberBegin(), object().MemberEnd())) {
    members.emplace_back(&member.value, string_of(member.name));
  }
  return members;
}

std::string ResultField::text() const {
  if (*this && !value_->IsString()) {
    refuse("is not text");
  }
  return *this ? without_controls(string_of(*value_)) : "";
}

std::size_t ResultField::choice(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, required().text());
  if (found == names.end()) {
    refuse(fmt::format("is not {}", fmt::join(names, " or ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

bool ResultField::flag() const {
  if (*this && !value_->IsBool()) {
    refuse("is not true or false");
  }
  return *this && value_->GetBool();
}

std::optional<double> ResultField::amount() const {
  // Far beyond any time or size, and safe to add up and to multiply.
  constexpr double kLargest = 1e18;
  if (!*this) {
    return std::nullopt;
  }
  const double number = value_->IsNumber() ? value_->GetDouble() : -1;
  if (!std::isfinite(number)) {
    refuse("is NaN or Infinity, which is not valid JSON");
  }
  if (number < 0 || number > kLargest) {
    refuse("is not a number from 0 to 1e18");
  }
  return number;
}

int ResultField::small_count() const {
  return static_cast<int>(std::min(count(), kMaxRanks));
}

std::vector<std::optional<double>> ResultField::amounts() const {
  const std::vector<ResultField> list = items();
  std::vector<std::optional<double>> amounts(list.size());
  std::ranges::transform(list, amounts.begin(), &ResultField::amount);
  return amounts;
}

KeyValues ResultField::strings() const {
  KeyValues strings;
  for (const ResultField& member : members()) {
    if (member.value_->IsString()) {
      strings.emplace_back(without_controls(member.key_), member.text());
    }
  }
  return strings;
}

}  // namespace collbench
