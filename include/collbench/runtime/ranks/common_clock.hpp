#pragma once

#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// This host's steady clock.
double now_us();

// What to add to now_us() to get rank 0's, at one moment.
struct ClockOffset {
  double at_us = 0;
  double offset_us = 0;
  double error_us = 0;  // At most, on any rank.
};

// Collective. Rank 0 exchanges a few messages with each other host.
ClockOffset measure_clock_offset(const World& world);

// A time between two measurements on rank 0's clock, allowing for their different rates.
double on_common_clock(double local_us, const ClockOffset& before, const ClockOffset& after);

}  // namespace collbench
