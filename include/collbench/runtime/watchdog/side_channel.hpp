#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/runtime/ranks/peers.hpp"
#include "collbench/runtime/watchdog/descriptor.hpp"
#include "collbench/runtime/watchdog/stall.hpp"

namespace collbench {

struct Datagram {
  enum class Kind : std::uint8_t {
    ask,     // Where are you?
    answer,  // `position`, and the phase as `text`.
    notice,  // To rank 0: end the job with `status`, for the reason in `text`.
    ending,  // The sender is saving the results and will end the job.
    exit,    // With `status`.
  };

  struct Fields {
    Kind kind = Kind::ask;
    int status = 0;
    Position position;
  };

  Fields fields;
  std::string text;
  int sender = 0;
};

// UDP between the ranks' watchdogs, which cannot use a library that may be stuck. It is silent
// until something goes wrong, and datagrams may be lost.
class SideChannel {
 public:
  // Collective. On one host it listens on the loopback interface only.
  explicit SideChannel(const Peers& ranks);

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
