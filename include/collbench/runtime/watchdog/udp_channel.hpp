#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/runtime/host/descriptor.hpp"
#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/hang.hpp"

namespace collbench {

struct Datagram {
  enum class Kind : std::uint8_t {
    query,        // Asks for a reply.
    reply,        // Carries the sender's `position`, and its phase as `text`.
    end_request,  // Asks rank 0 to end the job with `status`, for the reason in `text`.
    saving,       // The sender is saving the results, and will then end the job.
    exit,         // Tells the receiver to exit with `status`.
  };

  struct Fields {
    Kind kind = Kind::query;
    int status = 0;
    Position position;
  };

  Fields fields;
  std::string text;
  int sender = 0;
};

// Connects the ranks' watchdogs, which cannot use MPI because it may be what hangs. Nothing is sent
// until something goes wrong, and datagrams may be lost.
class UdpChannel {
 public:
  // Collective. On one host it listens on the loopback interface only.
  explicit UdpChannel(const Peers& ranks);

  int descriptor() const { return socket_.get(); }
  void send(int rank, const Datagram& datagram) const;
  // Never waits. Drops whatever does not carry this job's random key.
  std::optional<Datagram> receive();

 private:
  struct Contact {
    in_port_t port = 0;
    std::vector<in_addr_t> addresses;  // All of its host's, until one is seen to work.
  };

  Descriptor socket_;
  int rank_;
  std::uint64_t key_ = 0;
  std::vector<Contact> contacts_;
};

}  // namespace collbench
