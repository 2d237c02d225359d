#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/workload/dtype.hpp"
#include "collbench/workload/sizes.hpp"

namespace collbench {

inline constexpr std::string_view kDefaultPreset = "gpt-layer";

// A layout as the user wrote it. The name is empty unless the user gave one.
struct LayoutSpec {
  std::string name;
  std::vector<SizeItem> items;
};

// Tensors that are launched together and timed as one batch.
struct Layout {
  std::string name;
  std::vector<std::uint64_t> counts;
};

// Parses `[NAME=]A,B,...`.
LayoutSpec parse_layout(std::string_view text);

LayoutSpec preset_layout(std::string_view name);

// An unnamed layout is named after its counts, so that it has one name however it was written.
Layout resolve(const LayoutSpec& spec, DType dtype);

// The same on every machine and in every release: case names are made from it.
std::uint32_t fingerprint(std::string_view text);

}  // namespace collbench
