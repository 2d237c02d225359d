#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collbench/core/workload/collective.hpp"
#include "collbench/core/workload/dtype.hpp"
#include "collbench/core/workload/sizes.hpp"

namespace collbench {

inline constexpr std::string_view kDefaultPreset = "gpt-layer";

// A layout as the user wrote it.
struct LayoutSpec {
  std::string name;  // Empty unless the user gave one.
  std::vector<SizeItem> items;
  std::string file;  // Empty unless the layout comes from a file.
};

// A layout that stands for all the equal units of a model.
struct PartOfModel {
  std::string model;  // With its sharding.
  std::uint64_t units = 0;
  std::uint64_t units_in_model = 0;
};

// How an uneven all-to-all divides what a rank sends among its peers. At most one is set.
struct Traffic {
  std::optional<double> skew;    // Rank 0 receives this many times the mean.
  std::optional<double> spread;  // As in nccl-tests: 0 is even, and 1 grows with the distance.
};

// Tensors that are launched together and timed as one batch.
struct Layout {
  std::string name;
  std::vector<TensorSize> sizes;
  std::optional<PartOfModel> part_of_model;
  Traffic traffic;  // How its sizes were made uneven.
};

// Parses `[NAME=]A,B,...`.
LayoutSpec parse_layout(std::string_view text);

// Throws InputError unless it can be a part of a case's name.
void check_layout_name(std::string_view name);

std::optional<LayoutSpec> preset_layout(std::string_view name);

// Throws InputError for a size that does not suit the type, the collective or the rank count. An
// unnamed layout is named after its file, or after its sizes.
Layout resolve(const LayoutSpec& spec, DType dtype, CollectiveId collective, int ranks);

// Keeps layout names unique among those of one data type.
class LayoutNames {
 public:
  // Throws InputError if the user gave two layouts one name.
  std::shared_ptr<const Layout> admit(Layout layout, bool named_by_user, DType dtype);

 private:
  std::map<std::pair<DType, std::string>, int> derived_;
  std::set<std::pair<DType, std::string>> taken_;
};

// A name made from the sizes. It does not depend on how the user wrote them.
std::string derived_name(const std::vector<TensorSize>& sizes);

// A hash that must be the same on every machine and in every release, since case names contain it.
std::uint32_t fingerprint(std::string_view text);

}  // namespace collbench
