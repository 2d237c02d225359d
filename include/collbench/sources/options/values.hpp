// Options that store what they read, and strict readers for their values. Each throws InputError
// with what would be valid.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/base/cli/option_parser.hpp"
#include "collbench/base/text.hpp"
#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/layout.hpp"

namespace collbench {

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most);

// A number that is not negative. The error says that the text "is not " `expected`.
double read_decimal(std::string_view text, std::string_view expected);

double read_skew(std::string_view text);

// Such as `8`, `4K` or `16MiB`. With `fractions` also `1.5G`, as in nccl-tests.
std::uint64_t read_bytes(std::string_view text, bool fractions);

// Any text but an empty one.
std::string read_name(const std::string& text);

// Checks the name of a file that is to be written.
std::string read_file_name(const std::string& text);

// The preset of that name, or else a spec that only names the file, which is read later.
LayoutSpec read_layout_source(const std::string& text);

[[noreturn]] void refuse_choice(std::string_view text, std::span<const std::string_view> names);

template <typename Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

// The value with that name. `also` is a word that the caller handles, to be listed in the error.
template <typename Value>
Value choose(std::string_view text, const Choices<Value>& choices, std::string_view also = "") {
  const auto found =
      std::ranges::find(choices, lower_case(trim(text)), &Choices<Value>::value_type::first);
  if (found == choices.end()) {
    auto names = mapped(choices, &Choices<Value>::value_type::first);
    names.insert(names.end(), also.empty() ? 0 : 1, also);
    refuse_choice(text, names);
  }
  return found->second;
}

// Each of the values, under the name that the function gives it.
template <typename Values, typename Name>
auto choices_of(const Values& values, Name name) {
  return mapped(values, [&](const auto& value) {
    return std::pair(std::string_view(std::invoke(name, value)), value);
  });
}

template <typename Target, typename Read = std::identity>
OptionSpec option(const char* names, std::string value, std::string help, Target& target,
                  Read read = {}, OptionSpec::Kind kind = OptionSpec::Kind::value) {
  return {names, std::move(value), std::move(help),
          [&target, read](const std::string& text) { target = read(text); }, kind};
}

// Each time that it is given, it adds to the list.
template <typename Item, typename Read>
OptionSpec repeatable(const char* names, const char* value, const char* help,
                      std::vector<Item>& list, Read read) {
  return {names, value, help,
          [&list, read](const std::string& text) { list.push_back(read(text)); },
          OptionSpec::Kind::each};
}

template <typename Target>
OptionSpec flag(const char* names, const char* help, Target& target) {
  return option(
      names, "", help, target, [](std::string_view text) { return text == "1"; },
      OptionSpec::Kind::flag);
}

template <typename Count = std::uint64_t, typename Target>
OptionSpec count(const char* names, std::string help, Target& target, std::uint64_t least,
                 std::uint64_t most) {
  return option(names, "N", std::move(help), target, [=](std::string_view text) {
    return static_cast<Count>(read_count(text, least, most));
  });
}

template <typename Value>
OptionSpec choice(const char* names, const char* help, Value& target,
                  const Choices<Value>& choices) {
  return option(names, joined(mapped(choices, &Choices<Value>::value_type::first), "|"), help,
                target, [choices](std::string_view text) { return choose(text, choices); });
}

}  // namespace collbench
