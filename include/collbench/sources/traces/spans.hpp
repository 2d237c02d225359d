// Stretches of time on one host's clock.
#pragma once

#include <vector>

namespace collbench {

struct Span {
  double start_us = 0;
  double end_us = 0;

  double length() const { return end_us - start_us; }
};

// The time that any of some spans covers. Where they overlap, it counts once.
class Spans {
 public:
  Spans() = default;
  explicit Spans(std::vector<Span> spans);

  // In order, and apart from each other.
  const std::vector<Span>& parts() const { return parts_; }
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
