#include "collbench/core/workload/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The ZeRO-3 shards of a GPT-2 block of hidden size 2560 on 8 ranks, as format_sizes writes them.
constexpr std::string_view kPresetSizes = "2457600,960,819200,3@320,3276800,1280,3276800,3@320";

void check_shards(const SizeItem& item, CollectiveId collective, int ranks) {
  if (item.matrix_rows > 0 && item.matrix_rows != static_cast<std::size_t>(ranks)) {
    throw InputError(
        "the matrix is {0} by {0}, for a group of {1}; give it a row and a column for "
        "each rank, or run on {2}",
        item.matrix_rows, count_of(ranks, "rank"), count_of(item.matrix_rows, "rank"));
  }
  if (item.amounts.size() == 1 || item.matrix_rows > 0) {
    return;
  }
  if (!describe(collective).takes_uneven) {
    throw InputError(
        "bad size {}: {} takes one count for all ranks; a count for each rank is for "
        "allgather and reducescatter, and one for each pair is for bench_alltoallv --matrix",
        quote(item.text), describe(collective).name);
  }
  if (item.amounts.size() != static_cast<std::size_t>(ranks)) {
    throw InputError(
        "bad size {0}: it has {1} counts, for a group of {2}; give one for each rank, or "
        "run on {1} ranks",
        quote(item.text), item.amounts.size(), count_of(ranks, "rank"));
  }
}

}  // namespace

LayoutSpec parse_layout(std::string_view text) {
  const auto equals = text.rfind('=');
  if (equals == std::string_view::npos) {
    return {"", parse_sizes(text)};
  }
  if (text.find('=') != equals) {
    throw InputError("{} has more than one '='; repeat --sizes for each layout", quote(text));
  }
  const std::string_view name = trim(text.substr(0, equals));
  check_layout_name(name);
  if (name.find(',') != std::string_view::npos && name.front() >= '0' && name.front() <= '9') {
    throw InputError(
        "the name {} looks like sizes; a name goes first, so repeat --sizes for each layout",
        quote(name));
  }
  return {std::string(name), parse_sizes(text.substr(equals + 1))};
}

void check_layout_name(std::string_view name) {
  constexpr std::size_t kLongestName = 200;
  if (name.empty()) {
    throw InputError("the layout name is empty; write NAME=SIZES, or the sizes alone");
  }
  if (name.size() > kLongestName || !is_printable(name) ||
      name.find('/') != std::string_view::npos) {
    throw InputError(
        "bad layout name {}: use up to {} bytes of printable UTF-8 without '/', which "
        "separates the parts of a case name",
        quote(name), kLongestName);
  }
}

std::optional<LayoutSpec> preset_layout(std::string_view name) {
  if (lower_case(trim(name)) == kDefaultPreset) {
    return LayoutSpec{"", parse_sizes(kPresetSizes)};
  }
  return std::nullopt;
}

Layout resolve(const LayoutSpec& spec, DType dtype, CollectiveId collective, int ranks) {
  Layout layout{spec.name};
  for (const SizeItem& item : spec.items) {
    try {
      check_shards(item, collective, ranks);
      layout.sizes.insert(layout.sizes.end(), item.tensors, in_elements(item, dtype));
    } catch (const InputError& error) {
      throw spec.file.empty() ? error : InputError(at_line(spec.file, item.line, error.what()));
    }
  }
  if (layout.name.empty()) {
    const std::string stem = std::filesystem::path(spec.file).stem().string();
    layout.name = !stem.empty() && is_printable(stem) ? stem : derived_name(layout.sizes);
  }
  return layout;
}

std::shared_ptr<const Layout> LayoutNames::admit(Layout layout, bool named_by_user, DType dtype) {
  if (!named_by_user) {
    // The same sizes may come again, perhaps written another way.
    if (const int uses = ++derived_[{dtype, layout.name}]; uses > 1) {
      layout.name += fmt::format("#{}", uses);
    }
  }
  if (!taken_.emplace(dtype, layout.name).second) {
    throw InputError("two layouts are called {}; give each its own name", quote(layout.name));
  }
  return std::make_shared<const Layout>(std::move(layout));
}

std::string derived_name(const std::vector<TensorSize>& sizes) {
  constexpr std::size_t kLongestSpelledOut = 32;
  std::string list = format_sizes(sizes);
  if (list == kPresetSizes) {
    return std::string(kDefaultPreset);
  }
  if (list.size() > kLongestSpelledOut) {
    return fmt::format("{}-tensors-{:08x}", sizes.size(), fingerprint(list));
  }
  std::ranges::replace(list, '/', '_');
  return list;
}

std::uint32_t fingerprint(std::string_view text) {
  std::uint32_t hash = 2166136261U;  // FNV-1a.
  for (const char byte : text) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  }
  return hash;
}

}  // namespace collbench
