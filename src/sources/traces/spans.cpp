#include "collbench/sources/traces/spans.hpp"

#include <utility>

#include "collbench/base/lists.hpp"

namespace collbench {

Spans::Spans(std::vector<Span> spans) {
  std::erase_if(spans, [](Span span) { return span.length() <= 0; });
  std::ranges::sort(spans, {}, &Span::start_us);
  for (const Span span : spans) {
    if (parts_.empty() || span.start_us > parts_.back().end_us) {
      parts_.push_back(span);
    }
    parts_.back().end_us = std::max(parts_.back().end_us, span.end_us);
  }
  for (const Span part : parts_) {
    covered_before_.push_back(length() + part.length());
  }
}

double Spans::length_before(double time_us) const {
  const auto part = std::ranges::upper_bound(parts_, time_us, {}, &Span::end_us);
  return covered_before_[static_cast<std::size_t>(part - parts_.begin())] +
         (part == parts_.end() ? 0 : std::max(0.0, time_us - part->start_us));
}

double Spans::length_within(Span span) const {
  return length_before(span.end_us) - length_before(span.start_us);
}

double Spans::length_outside(const Spans& other) const {
  return sum_of(
      parts_, [&](Span part) { return std::max(0.0, part.length() - other.length_within(part)); });
}

Spans Spans::without(const Spans& other) const {
  std::vector<Span> left;
  for (Span part : parts_) {
    for (auto cut = std::ranges::upper_bound(other.parts_, part.start_us, {}, &Span::end_us);
         cut != other.parts_.end() && cut->start_us < part.end_us; ++cut) {
      left.push_back({std::exchange(part.start_us, cut->end_us), cut->start_us});
    }
    left.push_back(part);
  }
  return Spans(std::move(left));
}

}  // namespace collbench
