#pragma once

#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// This host's steady clock.
double now_us();

// At the local time `at_us`, adding `offset_us` to now_us() gave rank 0's time.
struct ClockOffset {
  double at_us = 0;
  double offset_us = 0;
  double error_us = 0;  // The largest possible error of any rank's offset.
};

// Collective. Rank 0 exchanges a few messages with each other host.
ClockOffset measure_clock_offset(const World& world);

// Converts a local time to rank 0's clock. Clocks drift, so it interpolates between two offsets.
double on_common_clock(double local_us, const ClockOffset& before, const ClockOffset& after);

}  // namespace collbench
