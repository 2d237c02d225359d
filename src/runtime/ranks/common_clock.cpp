#include "collbench/runtime/ranks/common_clock.hpp"

#include <chrono>
#include <cmath>
#include <limits>

namespace collbench {
namespace {

constexpr int kExchanges = 16;

void send_time(const World& world, int peer) {
  const double time = now_us();
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Isend(&time, 1, MPI_DOUBLE, peer, 0, world.communicator(), &request), "MPI_Isend");
  wait_all({&request, 1}, world.oversubscribed());
}

double receive_time(const World& world, int peer) {
  double time = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Irecv(&time, 1, MPI_DOUBLE, peer, 0, world.communicator(), &request), "MPI_Irecv");
  wait_all({&request, 1}, world.oversubscribed());
  return time;
}

// Rank 0 read its clock at some moment of the round trip, so the shortest trip errs least.
ClockOffset ask_rank_0(const World& world) {
  ClockOffset best{.error_us = std::numeric_limits<double>::max()};
  for (int exchange = 0; exchange < kExchanges; ++exchange) {
    const double sent = now_us();
    send_time(world, 0);
    const double theirs = receive_time(world, 0);
    const double received = now_us();
    if (const double error = (received - sent) / 2; error < best.error_us) {
      best = {sent + error, theirs - (sent + error), error};
    }
  }
  return best;
}

}  // namespace

double now_us() {
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

ClockOffset measure_clock_offset(const World& world) {
  ClockOffset offset{.at_us = now_us()};
  for (int rank = 1; world.is_root() && rank < world.size(); ++rank) {
    const bool leads_a_host = world.nodes()[static_cast<std::size_t>(rank)] == rank;
    for (int exchange = 0; leads_a_host && exchange < kExchanges; ++exchange) {
      receive_time(world, rank);
      send_time(world, rank);
    }
  }
  if (!world.is_root() && world.local().rank == 0) {
    offset = ask_rank_0(world);
  }
  offset = world.neighbours().value_on(0, offset);
  offset.error_us = world.max(offset.error_us);
  return offset;
}

double on_common_clock(double local_us, const ClockOffset& before, const ClockOffset& after) {
  const double share = (local_us - before.at_us) / (after.at_us - before.at_us);
  return local_us + std::lerp(before.offset_us, after.offset_us, share);
}

}  // namespace collbench
