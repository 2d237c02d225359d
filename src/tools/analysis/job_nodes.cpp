#include "collbench/tools/analysis/job_nodes.hpp"

#include <numeric>

#include "collbench/base/errors.hpp"

namespace collbench {
namespace {

// The nodes are those of a sweep on as many ranks, or else are filled as in the largest sweep.
JobSize placed_job(JobSize job, std::span<const SweepSeries> sweeps) {
  std::set<int> exact;
  std::pair<int, int> largest;  // The ranks on all its nodes, and on each.
  for (const SweepSeries& series : filtered(sweeps, &SweepSeries::has_nodes)) {
    largest = std::max(
        largest, {*series.curves.back().nodes() * series.busy_on_a_node, series.busy_on_a_node});
    for (const Curve& curve : series.curves) {
      if (curve.ranks() == job.ranks && series.settings->is_default("groups")) {
        exact.insert(*curve.nodes());
      }
    }
  }
  if (!job.nodes && !job.ranks_on_a_node) {
    if (exact.size() > 1) {
      throw InputError(
          "the sweeps have {} ranks on different numbers of nodes; say how many nodes the job "
          "has, with --nodes, or give fewer files",
          job.ranks);
    }
    job.nodes = exact.empty() ? std::nullopt : std::optional(*exact.begin());
    job.ranks_on_a_node =
        job.nodes || largest.second == 0 ? std::nullopt : std::optional(largest.second);
  }
  if (job.ranks_on_a_node) {
    job.nodes = divided_up(job.ranks, *job.ranks_on_a_node);
  } else {
    job.ranks_on_a_node = divided_up(job.ranks, job.nodes.value_or(1));
  }
  return job;
}

GroupShape shape_at(const std::vector<int>& group, int shift, int node_ranks) {
  std::vector<int> on_node(
      static_cast<std::size_t>((std::ranges::max(group) + shift) / node_ranks) + 1);
  GroupShape shape{static_cast<int>(group.size()), 0};
  for (const int rank : group) {
    const int count = ++on_node[static_cast<std::size_t>((rank + shift) / node_ranks)];
    shape.nodes += count == 1 ? 1 : 0;
    shape.on_a_node = std::max(shape.on_a_node, count);
  }
  return shape;
}

}  // namespace

JobNodes::JobNodes(JobSize job, std::span<const SweepSeries> sweeps)
    : job_(placed_job(job, sweeps)) {}

GroupShape JobNodes::shape_of(const std::shared_ptr<const std::vector<int>>& group) {
  constexpr std::size_t kMostRemembered = 32;
  if (!group || std::ssize(*group) == job_.ranks) {
    return {job_.ranks, job_.nodes.value_or(1), std::min(job_.ranks, ranks_on_a_node())};
  }
  if (const auto known = recent_groups_.find(group); known != recent_groups_.end()) {
    return known->second;
  }
  // Its copies follow each other through the job. Where they do not nest in the nodes, some lie
  // across more nodes than others, and the step waits for those.
  const auto [first, last] = std::ranges::minmax(*group);
  const int size = static_cast<int>(group->size());
  const int span = size == 1 ? 1 : (last - first) / (size - 1) * size;
  const std::int64_t period = std::lcm<std::int64_t, std::int64_t>(span, ranks_on_a_node());
  GroupShape shape = shape_at(*group, 0, ranks_on_a_node());
  for (int shift = span; shift < period && last + shift < job_.ranks; shift += span) {
    const GroupShape other = shape_at(*group, shift, ranks_on_a_node());
    shape = other.nodes > shape.nodes ? other : shape;
  }
  if (recent_groups_.size() == kMostRemembered) {
    recent_groups_.clear();
  }
  return recent_groups_[group] = shape;
}

// Every rank is taken to send as far as this one does, so as many of a node's ranks use the network
// as that distance.
GroupShape JobNodes::shape_between(int rank, std::span<const Operation> messages) const {
  const int node_ranks = ranks_on_a_node();
  int crossing = 0;
  for (const Operation& each : messages) {
    const int peer = each.group ? each.group->at(static_cast<std::size_t>(each.root)) : each.root;
    if (peer / node_ranks != rank / node_ranks) {
      crossing = std::clamp(std::abs(peer - rank), crossing, node_ranks);
    }
  }
  return crossing == 0 ? GroupShape{2, 1, 2}
                       : GroupShape{2 * (node_ranks / crossing), 2, node_ranks / crossing};
}

}  // namespace collbench
