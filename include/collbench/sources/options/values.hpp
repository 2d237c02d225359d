// Strict readers for the values of options. Each throws InputError with what would be valid.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/base/text.hpp"
#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/layout.hpp"

namespace collbench {

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most);

// A number that is not negative. The error says that the text "is not " `expected`.
double read_decimal(std::string_view text, std::string_view expected);

// Such as `8`, `4K` or `16MiB`. With `fractions` also `1.5G`, as in nccl-tests.
std::uint64_t read_bytes(std::string_view text, bool fractions);

DType read_one_dtype(std::string_view text);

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
  std::vector<std::string_view> names;
  for (const auto& choice : choices) {
    if (lower_case(trim(text)) == choice.first) {
      return choice.second;
    }
    names.push_back(choice.first);
  }
  if (!also.empty()) {
    names.push_back(also);
  }
  refuse_choice(text, names);
}

}  // namespace collbench
