// Student's t distribution. With infinite freedom it is the normal one.
#pragma once

namespace collbench {

// The chance of a value at least this far from zero, on either side.
double two_sided_chance(double t, double freedom);

// The t at which that chance is reached.
double critical_t(double chance, double freedom);

}  // namespace collbench
