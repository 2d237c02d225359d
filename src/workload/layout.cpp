#include "collbench/workload/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

struct Preset {
  std::string_view name;
  std::string_view sizes;  // As format_sizes writes them.
};

constexpr std::array kPresets{
    // The ZeRO-3 shards of a GPT-2 block of hidden size 2560 on 8 ranks.
    Preset{kDefaultPreset, "2457600,960,819200,3@320,3276800,1280,3276800,3@320"},
};

std::string derived_name(const std::vector<std::uint64_t>& counts) {
  constexpr std::size_t kLongestSpelledOut = 32;
  std::string sizes = format_sizes(counts);
  for (const Preset& preset : kPresets) {
    if (sizes == preset.sizes) {
      return std::string(preset.name);
    }
  }
  if (sizes.size() <= kLongestSpelledOut) {
    return sizes;
  }
  return fmt::format("{}-tensors-{:08x}", counts.size(), fingerprint(sizes));
}

void check_name(std::string_view name) {
  constexpr std::size_t kLongestName = 200;
  if (name.empty()) {
    throw InputError("the layout name before '=' is empty; write NAME=SIZES, or the sizes alone");
  }
  if (name.size() > kLongestName || !is_printable(name) ||
      name.find('/') != std::string_view::npos) {
    throw InputError(
        fmt::format("bad layout name {}: use up to {} bytes of printable UTF-8 without '/', which "
                    "separates the parts of a case name",
                    quote(name), kLongestName));
  }
}

}  // namespace

LayoutSpec parse_layout(std::string_view text) {
  const auto equals = text.rfind('=');
  if (equals == std::string_view::npos) {
    return {"", parse_sizes(text)};
  }
  if (text.find('=') != equals) {
    throw InputError(
        fmt::format("{} has more than one '='; repeat --sizes for each layout", quote(text)));
  }
  const std::string_view name = trim(text.substr(0, equals));
  check_name(name);
  if (name.find(',') != std::string_view::npos && name.front() >= '0' && name.front() <= '9') {
    throw InputError(fmt::format(
        "the name {} looks like sizes; a name goes first, so repeat --sizes for each layout",
        quote(name)));
  }
  return {std::string(name), parse_sizes(text.substr(equals + 1))};
}

LayoutSpec preset_layout(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Preset& preset : kPresets) {
    if (lower_case(trim(name)) == preset.name) {
      return {"", parse_sizes(preset.sizes)};
    }
    names.push_back(preset.name);
  }
  throw InputError(fmt::format("{} is not a preset; use {}, or give the sizes with --sizes",
                               quote(name), fmt::join(names, ", ")));
}

Layout resolve(const LayoutSpec& spec, DType dtype) {
  Layout layout{spec.name, element_counts(spec.items, dtype)};
  if (layout.name.empty()) {
    layout.name = derived_name(layout.counts);
  }
  return layout;
}

std::uint32_t fingerprint(std::string_view text) {
  std::uint32_t hash = 2166136261U;  // FNV-1a.
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  return hash;
}

}  // namespace collbench
