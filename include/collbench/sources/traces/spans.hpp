// Stretches of time on one host's clock.
#pragma once

#include <algorithm>
#include <vector>

namespace collbench {

struct Span {
  double start_us = 0;
  double end_us = 0;

  double length() const { return end_us - start_us; }
  // The shortest span that covers both.
  Span widened_to(Span other) const {
    return {std::min(start_us, other.start_us), std::max(end_us, other.end_us)};
  }
};

// The time that any of some spans covers. Where they overlap, it counts once.
class Spans {
 public:
  Spans() = default;
  explicit Spans(std::vector<Span> spans);

  // In order, and apart from each other.
  const std::vector<Span>& parts() const { return parts_; }
  // From the first start to the last end, with the gaps.
  Span extent() const { return parts_.empty() ? Span{} : parts_.front().widened_to(parts_.back()); }
  double length() const { return covered_before_.back(); }
  double length_within(Span span) const;
  double length_outside(const Spans& other) const;
  Spans without(const Spans& other) const;

 private:
  double length_before(double time_us) const;

  std::vector<Span> parts_;
  std::vector<double> covered_before_{0};  // For each part, and then the total.
};

}  // namespace collbench
