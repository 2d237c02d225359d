#include "collbench/base/json_field.hpp"

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {

void JsonField::require(bool holds, std::string_view valid) const {
  if (!holds) {
    throw InputError("{} is {:.200}, and must be {}", key_.empty() ? "it" : "its " + quote(key_),
                     readable(json_text(*value_)), valid);
  }
}

const JsonField& JsonField::required() const {
  if (!*this) {
    throw InputError("it has no {}, and needs one", quote(key_));
  }
  return *this;
}

JsonField JsonField::operator[](std::string_view key) const {
  require(!*this || value_->IsObject(), "an object");
  return JsonField(member_of(*value_, key), key);
}

std::vector<JsonField> JsonField::items() const {
  require(!*this || is_list(), "a list");
  return mapped(items_of(*value_), [&](const Json& item) { return JsonField(item, key_); });
}

std::vector<JsonField> JsonField::members() const {
  require(required().value_->IsObject(), "an object");
  return mapped(members_of(*value_), [](const Json::Member& member) {
    return JsonField(member.value, string_of(member.name));
  });
}

std::string JsonField::text() const {
  require(!*this || is_text(), "text");
  std::string text(string_of(*value_));
  std::ranges::replace_if(
      text, [](unsigned char byte) { return byte < ' '; }, ' ');
  return text;
}

bool JsonField::flag() const {
  require(!*this || value_->IsBool(), "true or false");
  return value_->IsTrue();
}

std::size_t JsonField::choice(std::span<const std::string_view> names) const {
  std::string wanted = lower_case(string_of(*required().value_));
  std::erase(wanted, '_');
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    require(false, joined(names, " or "));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::optional<double> JsonField::amount() const {
  const double number = value_->IsNumber() ? value_->GetDouble() : -1;
  require(!*this || (number >= 0 && number <= kMaxFigure), "a number from 0 to 1e18");
  return *this ? std::optional(number) : std::nullopt;
}

std::uint64_t JsonField::whole_number(std::uint64_t least, std::uint64_t most) const {
  const auto number = collbench::whole_number(*required().value_);
  if (number < least || number > most) {
    require(false, fmt::format("a whole number from {} to {}", least, most));
  }
  return number.value_or(0);
}

}  // namespace collbench
