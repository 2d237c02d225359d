#include "collbench/tools/analysis/scaling.hpp"

#include <cmath>
#include <vector>

#include "property.hpp"

namespace collbench {
namespace {

// Times with no order at all, as a broken cluster could give.
Curve any_curve(int ranks) {
  std::vector<CurvePoint> points;
  double bytes = 0;
  for (int point = any_in(3, 12); point > 0; --point) {
    bytes += std::exp2(any_in(0, 30));
    const double time = std::exp2(any_in(-40, 200) / 10.0);
    points.push_back({bytes, {time, time, time}});
  }
  return {ranks, ranks / 4, points};
}

RC_GTEST_PROP(Scaling, AnyCurvesGiveATimeWithinARange, ()) {
  std::vector<Curve> curves{any_curve(8)};
  for (int more = any_in(0, 3); more > 0; --more) {
    curves.push_back(any_curve(2 * curves.back().ranks()));
  }
  const Estimate estimate = Scaling(CollectiveId::allreduce, curves, 4 * any_in(2, 1000))
                                .estimate(std::exp2(any_in(0, 40)));
  RC_ASSERT(estimate.low_us > 0);
  RC_ASSERT(estimate.low_us < estimate.time_us);
  RC_ASSERT(estimate.time_us < estimate.high_us);
  RC_ASSERT(std::isfinite(estimate.high_us));
}

RC_GTEST_PROP(Scaling, MeasuredPointsComeBackAndMoreRanksAreNoFaster, ()) {
  const std::vector<Curve> curves{any_curve(8), any_curve(16)};
  for (const CurvePoint& point : curves.back().points()) {
    RC_ASSERT(Scaling(CollectiveId::allgather, curves, 16).estimate(point.bytes).time_us ==
              point.measured.time_us);
    RC_ASSERT(Scaling(CollectiveId::allgather, curves, 64).estimate(point.bytes).time_us >=
              point.measured.time_us * (1 - 1e-12));
  }
}

}  // namespace
}  // namespace collbench
