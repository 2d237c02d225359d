#include "packing.hpp"

namespace collbench::kernels {

Packing::Packing(const std::string& layout_option, CopyKind kind) {
  constexpr int kRanks = 2;
  const Case spec = case_for(CollectiveId::allgather, layout_option, kRanks);
  plan_ = make_plan(workload_of(spec), kFlat, {0, kRanks});
  for (const Action& action : plan_.actions) {
    if (const auto* const copy = std::get_if<Copy>(&action.work);
        copy != nullptr && copy->kind == kind) {
      copy_ = copy;
    }
  }
  whole_ = {copy_->segments.front().from, copy_->segments.front().to};
  for (const Segment& segment : copy_->segments) {
    whole_.bytes += segment.bytes;
  }
}

}  // namespace collbench::kernels
