#include "collbench/results/check.hpp"

#include <algorithm>

namespace collbench {

double ClusterTest::slow_below(double reference) const {
  const double lost_ns_per_byte = bytes > 0 ? 1e3 * tolerance.least_loss_us / bytes : 0;
  return std::min(reference * (1 - tolerance.share), 1 / (1 / reference + lost_ns_per_byte));
}

bool ClusterCheck::passes() const {
  return std::ranges::count(findings, Severity::warning, &CheckFinding::severity) ==
         std::ssize(findings);
}

std::set<std::string> ClusterCheck::excluded() const {
  std::set<std::string> all;
  for (const CheckFinding& finding : findings) {
    if (finding.severity == Severity::exclude) {
      all.insert(finding.hosts.begin(), finding.hosts.end());
    }
  }
  return all;
}

}  // namespace collbench
