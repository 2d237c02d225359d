#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "collbench/core/plan/plan.hpp"
#include "row.hpp"

namespace collbench::kernels {

// The pack or unpack of a flat all-gather on two ranks, and one segment of as many bytes.
class Packing {
 public:
  Packing(const std::string& layout_option, CopyKind kind);
  Packing(const Packing&) = delete;
  Packing& operator=(const Packing&) = delete;

  const Plan& plan() const { return plan_; }
  const Copy& copy() const { return *copy_; }
  const Segment& whole() const { return whole_; }

 private:
  Plan plan_;
  const Copy* copy_ = nullptr;
  Segment whole_;
};

// A pack and an unpack row for each layout. `Kind` is made from the context and Packing's
// arguments.
template <typename Kind, typename Context>
std::vector<Row> packing_rows(const std::string& prefix, const Context& context) {
  // Segments of 640 bytes in the cache and beyond it, of odd sizes, and of a real layer.
  constexpr std::array kLayouts{"--sizes=256@320", "--sizes=16384@320", "--sizes=1024@2051",
                                "--layout=gpt-layer"};
  std::vector<Row> rows;
  for (const CopyKind kind : {CopyKind::pack, CopyKind::unpack}) {
    for (const std::string option : kLayouts) {
      std::string name = prefix;
      name.append(kind == CopyKind::pack ? "pack/" : "unpack/")
          .append(option, option.find('=') + 1);
      rows.push_back(row_of<Kind>(name, std::cref(context), option, kind));
    }
  }
  return rows;
}

}  // namespace collbench::kernels
